"""Counting each call once, its price, and what is a failure."""

import json
import os
import random
from datetime import UTC, datetime

import pytest
from genai_prices import Usage as PricedUsage
from genai_prices import calc_price
from genai_prices.data_snapshot import get_snapshot

from harness import otlp
from harness.runs import run_of
from spansieve.otlp import semconv as sc
from spansieve.runs.facts import Step, Usage
from spansieve.runs.prices import Prices
from spansieve.runs.run import Run

TRACE = os.urandom(16)


def at(start, end):
    return {"start": 10**18 + start, "end": 10**18 + end}


def chat(tokens=100, parent=None, response_id=None, when=(10, 20), **attributes):
    keys = {sc.RESPONSE_ID: response_id} | attributes
    return otlp.chat(TRACE, tokens, tokens and 10, keys, parent=parent.span_id if parent else b"", **at(*when))


def step(operation, tokens=None, parent=None, attributes=None, when=(0, 100), **fields):
    keys = {sc.OPERATION: operation, sc.INPUT_TOKENS: tokens} if operation else {}
    return otlp.span(
        TRACE, "step", keys | (attributes or {}), parent=parent.span_id if parent else b"", **at(*when), **fields
    )


def from_sdk(span):
    return otlp.request(span, scope="sdk")


def parents_repeat_their_children():
    agent = step("invoke_agent", 300)
    plain = step(None, parent=agent)
    return [agent, plain, chat(100, plain), chat(200, plain)], (2, 300)


def a_parent_alone_counts():
    agent = step("invoke_agent", 300)
    return [agent, chat(None, agent), chat(0, agent)], (2, 300)


def the_span_between_is_missing():
    agent = step("invoke_agent", 300)
    return [agent, chat(300, step(None, parent=agent))], (1, 300)


def a_library_wraps_an_sdk_that_retries():
    outer = chat(100)
    return [outer, chat(None, outer, **{"error.type": "529"}), chat(100, outer)], (2, 100)


def only_the_wrapper_has_usage():
    outer = chat(100)
    return [outer, chat(None, outer)], (1, 100)


def siblings_share_a_response_id():
    agent = step("invoke_agent", 100)
    return [agent, chat(100, agent, "r1"), from_sdk(chat(100, agent, "r1"))], (1, 100)


def siblings_without_an_id_and_in_parallel():
    return [chat(), chat(), from_sdk(chat(response_id="r1")), from_sdk(chat(response_id="r2"))], (2, 200)


def equal_calls_from_one_library_are_two():
    return [chat(), chat()], (2, 200)


def a_mock_server_repeats_its_id():
    return [chat(response_id="same"), chat(response_id="same", when=(30, 40))], (2, 200)


def a_tool_under_a_model_call_runs_another_agent():
    outer = chat(100)
    tool = step("execute_tool", parent=outer)
    return [outer, tool, chat(7, tool)], (2, 107)


def usage_is_on_the_log_record_too_or_only():
    both, bare = chat(100), chat(None, when=(30, 40))
    logs = [
        otlp.log(TRACE, None, {sc.INPUT_TOKENS: 100}, span_id=s.span_id, event_name=sc.DETAILS_EVENT)
        for s in (both, bare)
    ]
    return [both, bare, *logs], (2, 200)


def spans_are_each_others_parents():
    first = chat(100)
    second = chat(50, first)
    first.parent_span_id = second.span_id
    return [first, second, step("invoke_agent", parent=first)], (2, 150)


SCENES = [
    parents_repeat_their_children,
    a_parent_alone_counts,
    the_span_between_is_missing,
    a_library_wraps_an_sdk_that_retries,
    only_the_wrapper_has_usage,
    siblings_share_a_response_id,
    siblings_without_an_id_and_in_parallel,
    equal_calls_from_one_library_are_two,
    a_mock_server_repeats_its_id,
    a_tool_under_a_model_call_runs_another_agent,
    usage_is_on_the_log_record_too_or_only,
    spans_are_each_others_parents,
]


@pytest.mark.parametrize("scene", SCENES)
def test_each_call_counts_once_in_any_order(scene):
    records, expected = scene()
    facts = list(run_of(*records, *records).facts.items())
    for seed in range(10):
        random.Random(seed).shuffle(facts)
        run = Run(TRACE, dict(facts))
        assert (sum(entry.is_model_call for entry in run.entries), run.usage.input) == expected


def test_prices_agree_with_genai_prices_for_every_model():
    rng, prices, now = random.Random(1), Prices({}), datetime(2026, 6, 1, 12, tzinfo=UTC)
    compared = 0
    for provider in get_snapshot().providers:
        for model in provider.models:
            fresh, read, write, answer, thought = (rng.randrange(rng.choice([500, 300_000])) for _ in range(5))
            usage = Usage(fresh + read + write, answer + thought, read, write, thought)
            ours = prices.cost(Step(provider=provider.id, request_model=model.id), usage, int(now.timestamp() * 1e9))
            counts = PricedUsage(
                input_tokens=usage.input,
                output_tokens=usage.output,
                cache_read_tokens=read,
                cache_write_tokens=write,
                output_reasoning_tokens=thought,
            )
            try:
                theirs = calc_price(counts, model.id, provider_id=provider.id, genai_request_timestamp=now).total_price
            except (LookupError, ValueError):
                continue
            if ours is not None:
                assert ours == pytest.approx(float(theirs), abs=1e-9), model.id
                compared += 1
    assert compared > 500


def test_an_unknown_model_has_no_cost_and_the_users_price_wins():
    unknown = chat(1000, **{sc.REQUEST_MODEL: "in-house-7b"})
    run = run_of(chat(1_000_000), unknown)
    assert (run.usage.cost, run.unpriced_calls, run.priced_cost) == (None, 1, pytest.approx(0.150006))
    own = {"in-house-*": {"input": 2, "output": 100}, "openai/gpt-4o-mini": {"input": 0}}
    assert run_of(chat(1_000_000), unknown, prices=own).usage.cost == pytest.approx(0.003)
    assert run_of(chat(**{sc.PROVIDER: "ollama", sc.REQUEST_MODEL: "mistral-small"})).usage.cost is None


def tool(result, call_id="c1", **fields):
    keys = {
        sc.TOOL_NAME: "find",
        sc.TOOL_CALL_ID: call_id,
        sc.TOOL_RESULT: result if isinstance(result, str) else json.dumps(result),
    }
    return step("execute_tool", attributes=keys, **fields)


def prompt(*turns):
    """A turn is the role of a plain message, or a tool's result."""
    messages = [
        {"role": turn, "parts": []}
        if isinstance(turn, str)
        else {"role": "tool", "parts": [{"type": "tool_call_response"} | turn]}
        for turn in turns
    ]
    return chat(**{sc.INPUT_MESSAGES: json.dumps(messages)})


FAILED = {"id": "c1", "response": {"error": "no such order"}}


@pytest.mark.parametrize(
    ("record", "fails"),
    [
        (step(None, error=True), True),
        (step(None, attributes={"error.type": "500"}), True),
        (step(None, events=[("exception", {})]), True),
        (step("chat", attributes={sc.FINISH_REASONS: ["error"]}), True),
        (step(None, attributes={"gen_ai.tool.status": "error"}), True),
        (step(None, attributes={"langfuse.observation.level": "ERROR"}), True),
        (otlp.log(TRACE, severity_number=17), True),
        (otlp.log(TRACE, event_name="gen_ai.client.operation.exception", severity_number=13), True),
        (otlp.log(TRACE, "no error here", severity_number=13), False),
        (tool({"isError": True, "content": []}), True),
        (tool({"status": "error"}), True),
        (tool({"error": {"code": 4}}), True),
        (tool("TimeoutError: no answer"), True),
        (tool({"error": None, "errors": 0, "status": "ok", "rows": [{"error": "in the data"}]}), False),
        (tool({"error": ""}), False),
        (tool("The log has no error. Error: handling is described below."), False),
        (tool("Error handling in Python is a large topic."), False),
        (prompt("user", "assistant", FAILED), True),
        (
            prompt(
                "user", "assistant", {"id": "c1", "response": "no", "is_error": True}, {"id": "c2", "response": "ok"}
            ),
            True,
        ),
        (prompt("user", "assistant", FAILED, "assistant", "user"), False),
    ],
)
def test_what_is_a_failure(record, fails):
    run = run_of(record)
    assert (run.has_error, run.must_keep) == (fails, fails)


def test_a_failure_counts_once():
    again = prompt("user", "assistant", FAILED)
    assert run_of(tool({"error": "x"}, error=True), again, prompt("user", "assistant", FAILED)).tool_errors == 1
    assert run_of(tool("", call_id=None, error=True), again).tool_errors == 1
    assert run_of(tool("", "c0", error=True), again).tool_errors == 2


def test_nested_spans_of_one_tool_are_one_call():
    outer = tool("ok")
    client = tool("ok", parent=outer, when=(1, 99))
    run = run_of(outer, client, tool({"isError": True}, parent=client, when=(2, 98)))
    assert (sum(entry.is_tool_call for entry in run.entries), run.tool_errors) == (1, 1)
