"""What a worker does with a request: decode, validate, coalesce, redact, and cut it into pieces by trace."""

import hashlib
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from opentelemetry.proto.trace.v1.trace_pb2 import Span

from spansieve import semconv as sc
from spansieve.coalesce.coalescer import Coalescer, tokens
from spansieve.coalesce.source import Source
from spansieve.config import Config
from spansieve.otlp.attributes import Attributes
from spansieve.otlp.decode import Payload, decode
from spansieve.otlp.ids import repair_ids
from spansieve.otlp.signals import Record, Signal
from spansieve.pipeline.work import WHOLE, Cleaned, Reply, Share
from spansieve.redact.records import RecordRedactor
from spansieve.redact.redactor import Redactor
from spansieve.redact.structure import strip_content
from spansieve.runs.extract import Extractor, forget_history
from spansieve.runs.facts import Fact, pack
from spansieve.runs.prices import Prices
from spansieve.spool.pieces import Group, Piece, is_trace_id, pack_body, response_key, stand_in


@dataclass(slots=True)
class _Draft:
    """A piece in the making."""

    facts: list[Fact] = field(default_factory=list)
    groups: list[Group] = field(default_factory=list)
    origin: object = None
    bodiless: list[Fact] = field(default_factory=list)


class Cleaner:
    def __init__(self, config: Config, redactor: Redactor) -> None:
        self._coalescer = Coalescer(config.coalesce)
        self._redactor = RecordRedactor(redactor)
        self._extractor = Extractor(Prices(config.prices), config.sampling.expected_errors)
        self._drops_content = config.redaction.content == "drop"

    def clean(self, payload: Payload, reply: Reply, share: Share = WHOLE) -> Cleaned:
        signal, request = payload.signal, decode(payload)
        if share.of > 1:
            _keep_share(signal, request, share)
        drafts: dict[bytes, _Draft] = defaultdict(_Draft)
        redactions: Counter[str] = Counter()
        copies: Counter[bytes] = Counter()
        accepted = rejected = 0
        self._coalescer.malformed.clear()
        for resource_group in signal.resources(request):
            self._redactor.resource(resource_group)
            resource = Attributes(resource_group.resource.attributes)
            for scope_group in signal.scopes(resource_group):
                self._redactor.scope(scope_group)
                redactions += self._redactor.take_counts()
                records, scope = signal.records(scope_group), scope_group.scope.name
                origin = _origin(signal, resource_group, scope_group)
                for index in reversed([index for index, record in enumerate(records) if not repair_ids(record)]):
                    del records[index]
                    rejected += 1
                for record in records:
                    fact, data = self._clean(
                        Source(record, Attributes(record.attributes), scope, resource),
                        origin,
                        redactions,
                        copies,
                    )
                    _file(drafts, record.trace_id, fact, data, origin)
                    if reply is Reply.STRUCTURE:
                        strip_content(record)
                accepted += len(records)
        return Cleaned(
            pieces=[_finish(key, draft) for key, draft in drafts.items()],
            reply=b"" if reply is Reply.NONE else request.SerializeToString(),
            accepted=accepted,
            rejected=rejected,
            redactions=redactions,
            malformed=self._coalescer.malformed,
        )

    def _clean(
        self, source: Source, origin: tuple[Any, ...], redactions: Counter[str], copies: Counter[bytes]
    ) -> tuple[Fact, bytes]:
        record = source.record
        is_genai = self._coalescer.coalesce(source)
        self._redactor.record(record)
        if self._redactor.counts:
            counts = self._redactor.take_counts()
            redactions.update(counts)
            for kind, count in counts.items():
                key = f"{sc.REDACTED}{kind.lower()}.count"
                source.attributes.set(key, count + (tokens(source.attributes, key) or 0))
        # Facts may hold only what is redacted, so they read the record anew.
        source = Source(record, source.attributes, source.scope, source.resource)
        if isinstance(record, Span):
            fact = self._extractor.span(record, source, is_genai)
        else:
            # A log record has no id. Its content stands in, with a number for equal records in one request.
            digest = hashlib.blake2b(origin[1] + record.SerializeToString(deterministic=True), digest_size=12).digest()
            copies[digest] += 1
            fact = self._extractor.log(record, digest + copies[digest].to_bytes(4), source)
        if self._drops_content:
            strip_content(record)
            for score in fact.scores:
                score.explanation = ""
        data = record.SerializeToString()
        fact.size = len(data)
        return fact, data


def _keep_share(signal: Signal, request: Any, share: Share) -> None:
    """Leave only the traces that fall to this worker, and the groups that still hold any."""

    def prune(items: Any, stays: Callable[[Any], object]) -> int:
        for index in reversed(range(len(items))):
            if not stays(items[index]):
                del items[index]
        return len(items)

    def is_ours(record: Record) -> bool:
        return zlib.crc32(record.trace_id) % share.of == share.place

    prune(signal.resources(request), lambda r: prune(signal.scopes(r), lambda s: prune(signal.records(s), is_ours)))


def _origin(signal: Signal, resource_group: Any, scope_group: Any) -> tuple[str, bytes, str, bytes, str]:
    resource, scope = resource_group.resource.SerializeToString(), scope_group.scope.SerializeToString()
    return signal.name, resource, resource_group.schema_url, scope, scope_group.schema_url


def _file(
    drafts: dict[bytes, _Draft],
    key: bytes,
    fact: Fact,
    data: bytes,
    origin: tuple[str, bytes, str, bytes, str],
) -> None:
    for score in fact.scores:
        if score.response_id and not key:
            key = response_key(score.response_id)
        elif score.response_id:
            # An evaluator's trace can score another trace's response, which then gets the score alone.
            copy = Fact(score.id, b"", score.time, score.time, fact.service, fact.name, is_log=True, scores=[score])
            drafts[response_key(score.response_id)].bodiless.append(copy)
    draft = drafts[key]
    if draft.origin is not origin:
        draft.origin = origin
        draft.groups.append(Group(*origin, []))
    draft.groups[-1].records.append(data)
    draft.facts.append(fact)


def _finish(key: bytes, draft: _Draft) -> Piece:
    facts = draft.facts + draft.bodiless
    if facts[0].is_log:
        forget_history(facts)
    is_untraced = not key
    if is_untraced:
        key = stand_in(b"u", b"".join(fact.id for fact in facts))
    responses = {fact.step.response_id for fact in facts if fact.step and fact.step.response_id and not fact.scores}
    return Piece(
        key=key,
        facts=pack(facts),
        body=pack_body(draft.groups),
        count=len(draft.facts),
        has_root=any(fact.is_root for fact in facts),
        is_urgent=is_untraced or (is_trace_id(key) and any(fact.must_keep for fact in facts)),
        aliases=[response_key(response) for response in responses] if is_trace_id(key) else [],
    )
