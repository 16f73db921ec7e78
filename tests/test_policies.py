"""The policies, as plain functions with the time passed in."""

import json
import os
import random

import pytest
from pydantic import ValidationError

from harness import otlp
from harness.runs import clean, run_of, span_reader
from spansieve.otlp import semconv as sc
from spansieve.otlp.values import to_dict
from spansieve.sampling.config import SamplingConfig
from spansieve.sampling.policies import Trace
from spansieve.sampling.sampler import Sampler
from spansieve.sampling.stamp import stamp
from spansieve.sampling.verdict import SPACE, Verdict, explicit_randomness, threshold_of

TRACE = os.urandom(16)


def policy(kind, name=None, /, **settings):
    return {"name": name or kind, "type": kind, kind: settings}


def percent(share, **settings):
    return policy("probabilistic", f"{share}%", sampling_percentage=share, **settings)


def sampler(*policies):
    return Sampler(SamplingConfig(**({"policies": policies} if policies else {})).policies)


def trace(*records, now=0.0, is_late=False, service="shop", **config):
    requests = [otlp.request(record, service=service) for record in records]
    bodies = (piece.body for request in requests for piece in clean(request).pieces)
    return Trace(run_of(*requests, **config), now, span_reader(bodies), is_late)


def tool(arguments, name="find", **fields):
    keys = {sc.OPERATION: "execute_tool", sc.TOOL_NAME: name, sc.TOOL_CALL_ID: "c1", sc.TOOL_ARGUMENTS: arguments}
    return otlp.span(TRACE, attributes=keys, **fields)


def asks(arguments):
    answer = [{"role": "assistant", "parts": [{"type": "tool_call", "name": "find", "arguments": arguments}]}]
    return otlp.chat(TRACE, attributes={sc.OUTPUT_MESSAGES: json.dumps(answer)})


@pytest.mark.parametrize(
    ("config", "kept", "dropped"),
    [
        (policy("cost", min_usd=0.1), [otlp.chat(TRACE, 10**6)], [otlp.chat(TRACE, 10**5)]),
        (policy("tokens", min_tokens=220), [otlp.chat(TRACE), otlp.chat(TRACE)], [otlp.chat(TRACE)]),
        (policy("tokens", min_tokens=50, kind="output"), [otlp.chat(TRACE, 1, 50)], [otlp.chat(TRACE, 99, 49)]),
        (policy("step_count", min_steps=2), [otlp.chat(TRACE), tool("{}")], [otlp.chat(TRACE), otlp.span(TRACE)]),
        (
            policy("tool_loop"),
            [tool('{"a": 1, "b": 2}'), tool('{"b":2,"a":1}'), tool('{"a": 1, "b": 2}')],
            [tool('{"a": 1}'), tool('{"a": 1}'), asks({"a": 1}), tool('{"a": 2}'), tool('{"a": 1}', "other")],
        ),
        (policy("tool_loop"), [asks({"a": 1}) for _ in range(3)], [asks({"a": n}) for n in range(3)]),
        (
            policy("finish_reason"),
            [otlp.chat(TRACE, attributes={sc.FINISH_REASONS: ["MAX_TOKENS"]})],
            [otlp.chat(TRACE, attributes={sc.FINISH_REASONS: ["stop"]})],
        ),
        (policy("score"), [otlp.score(TRACE, "task_success", 0)], [otlp.score(TRACE, "task_success", 1)]),
        (policy("score"), [otlp.score(TRACE, "human_takeover", 1)], [otlp.score(TRACE, "human_takeover", 0)]),
        (
            policy("score"),
            [otlp.score(TRACE, "tone", None, {sc.EVALUATION_LABEL: "Fail"})],
            [otlp.score(TRACE, "tone", 0, {sc.EVALUATION_LABEL: "pass"})],
        ),
        (
            {"type": "score", "score": {"name": "stars", "below": 3}},
            [otlp.score(TRACE, "stars", 2)],
            [otlp.score(TRACE, "stars", 3), otlp.score(TRACE, "other", 0)],
        ),
        (
            policy("string_attribute", key=sc.PROVIDER, values=["x_ai"]),
            [otlp.span(TRACE, attributes={"gen_ai.system": "xai"})],
            [otlp.chat(TRACE)],
        ),
    ],
)
def test_genai_policies(config, kept, dropped):
    assert [sampler(config).decide(trace(*records)).kept for records in (kept, dropped)] == [True, False]


def test_an_error_is_kept_before_any_policy():
    drop_all = sampler(policy("drop", drop_sub_policy=[{"type": "always_sample"}]), policy("always_sample"))
    assert drop_all.decide(trace(otlp.span(error=True))) == Verdict(True, "error")
    assert drop_all.decide(trace(otlp.span())) == Verdict(False, "drop")


def test_an_expected_error_is_counted_but_does_not_keep_its_trace():
    routine = {"sampling": {"expected_errors": [{"tool": "bash", "arguments": "pytest"}]}}
    failed = tool('{"command": "pytest -x"}', "bash", error=True)
    told = [{"role": "tool", "parts": [{"type": "tool_call_response", "id": "c1", "response": "", "is_error": True}]}]
    echoes = [
        otlp.chat(TRACE, attributes={sc.INPUT_MESSAGES: json.dumps(told)}),
        otlp.log(TRACE, severity_number=17, span_id=failed.span_id),
    ]
    expected = trace(failed, *echoes, **routine)
    assert (expected.run.has_error, sampler(percent(0)).decide(expected).kept) == (True, False)
    for other in (tool('{"command": "ls"}', "bash", error=True), otlp.span(TRACE, error=True)):
        assert sampler(percent(0)).decide(trace(failed, other, **routine)).kept


def test_the_default_keeps_thirty_runs_a_minute_for_each_service_and_then_five_percent():
    default, rng = sampler(), random.Random(3)
    busy = trace(otlp.chat())
    verdicts = []
    for _ in range(8030):
        busy.run.trace_id = rng.randbytes(16)
        verdicts.append(default.decide(busy))
    assert {verdict.reason for verdict in verdicts[:30]} == {"first_runs"}
    assert {(v.reason, v.weigh("")[0]) for v in verdicts[30:] if v.kept} == {("baseline", 20)}
    assert sum(v.weigh("")[0] for v in verdicts if v.kept) == pytest.approx(8030, rel=0.1)
    low = b"\1" + bytes(15)
    assert not default.decide(trace(otlp.chat(low), now=59)).kept
    assert default.decide(trace(otlp.chat(low), now=59, service="quiet")).kept
    assert not default.decide(trace(otlp.chat(low), now=60, is_late=True)).kept
    assert default.decide(trace(otlp.chat(low), now=60)).kept


@pytest.mark.parametrize(
    "limit",
    [
        policy("rate_limiting", spans_per_second=2, burst_capacity=2),
        policy("bytes_limiting", bytes_per_second=130, burst_capacity=130),
        policy(
            "composite",
            max_total_spans_per_second=8,
            composite_sub_policy=[policy("span_count", min_spans=5), policy("always_sample")],
            rate_allocation=[{"policy": "always_sample", "percent": 25}],
        ),
    ],
    ids=lambda limit: limit["type"],
)
def test_rates(limit):
    limited = sampler(limit)
    assert [limited.decide(trace(otlp.span(), now=now)).kept for now in (5, 5, 5, 6, 6, 6)] == [True, True, False] * 2


def stamped(verdict, trace_state="", attributes=None):
    span = otlp.span(trace_state=trace_state, attributes=attributes)
    stamp(span, verdict)
    return span.trace_state, to_dict(span.attributes)["SampleRate"]


def test_consistent_sampling_and_weights():
    quarter, low, high = sampler(percent(25)), b"\xff" * 9 + b"\xbf" + b"\xff" * 6, bytes(9) + b"\xc0" + bytes(6)
    assert [quarter.decide(trace(otlp.span(trace_id))).kept for trace_id in (low, high)] == [False, True]
    verdict = quarter.decide(trace(otlp.span(low, trace_state="ot=rv:c0000000000000")))
    assert stamped(verdict, "a=b,ot=rv:c0000000000000") == ("ot=th:c;rv:c0000000000000,a=b", 4)
    assert stamped(verdict, "ot=th:8") == ("ot=th:c", 4)
    assert stamped(verdict, "ot=th:e") == ("ot=th:e", 8)
    assert stamped(verdict, attributes={"SampleRate": 10})[1] == 40
    assert stamped(Verdict(True, "error")) == ("ot=th:0", 1)
    assert stamped(Verdict(True, "error"), "ot=th:e") == ("ot=th:e", 8)
    assert sampler(percent(25), percent(50)).decide(trace(otlp.span(high))) == Verdict(True, "50%", threshold_of(50))
    assert sampler(percent(25), policy("span_count")).decide(trace(otlp.span(high))) == Verdict(True, "span_count")


def test_the_turns_of_a_conversation_stay_together():
    half, kept = sampler(percent(50, by="conversation")), 0
    for number in range(60):
        (verdict,) = {half.decide(trace(otlp.chat(attributes={sc.CONVERSATION_ID: f"c{number}"}))) for _ in range(3)}
        if verdict.kept:
            kept += 1
            state, rate = stamped(verdict, "ot=th:8")
            assert (rate, state.endswith("th:c"), explicit_randomness(state) >= SPACE * 3 // 4) == (4, True, True)
    assert 15 < kept < 45


@pytest.mark.parametrize(
    ("config", "named"),
    [
        (policy("ottl_condition", span=['Len(attributes["a"]) > 1']), "Supported are comparisons"),
        (policy("ottl_condition", span=["duration > 5"]), "duration is not supported"),
        (policy("ottl_condition", span=['IsMatch(name, "(")']), "OTTL condition"),
        (policy("string_attribute", key="a", values=["("], enabled_regex_matching=True), "regular expression"),
        (policy("latency", treshold_ms=5), "treshold_ms"),
        ({"type": "always_sample", "latency": {}}, "no effect"),
        ({"type": "lantency"}, "'latency'"),
    ],
)
def test_a_bad_policy_is_refused_with_its_cause(config, named):
    with pytest.raises(ValidationError, match=named):
        sampler(config)
