"""A request gives the same result whole or shared among workers, and whatever they have seen before."""

from collections import Counter
from itertools import islice

import pytest

import traffic
from harness import otlp
from spansieve.config import Config
from spansieve.otlp.decode import Payload
from spansieve.pipeline.cleaner import Cleaner
from spansieve.pipeline.work import Reply, Share, joined
from spansieve.redact.config import RedactionConfig
from spansieve.redact.detectors import DETECTORS
from spansieve.redact.keys import RULES
from spansieve.redact.redactor import Redactor


def redactor_with(cache_bytes):
    return Redactor(RedactionConfig(), bytes(32), None, cache_bytes)


@pytest.fixture(scope="module")
def forgetful():
    return redactor_with(0)


@pytest.fixture(scope="module")
def warm():
    """The last has so little room that it forgets in the middle of a request."""
    return [Cleaner(Config(), redactor_with(size)) for size in (1 << 24, 1 << 24, 1 << 16)]


def outcome(cleaned, signal):
    records = Counter(record.SerializeToString() for record in signal.walk(signal.request.FromString(cleaned.reply)))
    return {piece.key: piece for piece in cleaned.pieces}, records, dict(cleaned.redactions), cleaned.accepted


def payloads(kind):
    if kind in traffic.KINDS:
        return [Payload(otlp.TRACES, data) for data, _ in islice(traffic.requests(kind, seed=3), 4)]
    requests = (request for name in otlp.CAPTURE_NAMES for request in otlp.capture(name)[0])
    return [Payload(otlp.signal_of(request), request.SerializeToString()) for request in requests]


@pytest.mark.parametrize("kind", ["agent runs", "single turns", "small spans", "Chinese", "captures"])
@pytest.mark.slow
def test_whole_or_shared_and_cold_or_warm(forgetful, warm, kind):
    for payload in payloads(kind):
        cold = outcome(Cleaner(Config(), forgetful).clean(payload, Reply.ALL), payload.signal)
        shares = [cleaner.clean(payload, Reply.ALL, Share(place, 3)) for place, cleaner in enumerate(warm)]
        assert outcome(joined(shares), payload.signal) == cold
        assert outcome(warm[0].clean(payload, Reply.ALL), payload.signal) == cold


def test_a_text_gives_the_same_alone_and_among_others(forgetful):
    writer = traffic.Writer(5)
    texts = [writer.question(size) for size in (30, 300, 3000, 200_000)] + [writer.tool_result(400) for _ in range(60)]
    texts += ["Dear", "Okonkwo", "my name is", "Summer Day", "call me on", "4155550132", "", "password:", "hunter2x"]
    assert forgetful.redact_all([(text, "") for text in texts]) == list(map(forgetful.redact, texts))


def test_each_rule_has_an_id_of_its_own():
    ids = [detector.rule for detector in DETECTORS] + [rule.id for rule in RULES]
    assert [id_ for id_, count in Counter(ids).items() if count > 1 or "." not in id_] == []
