"""The captures through a running sidecar, in order and shuffled."""

import json
import random
import re

import pytest

from harness import otlp
from harness.processes import KEEP_ALL
from spansieve.base.json_values import dig
from spansieve.runs.conversation import exchange

# These two report cached tokens only inside JSON or a repr, so their `expected.json` has none.
CACHE_INSIDE_TEXT = {"google-adk-2025", "litellm", "litellm-parent-span"}


@pytest.fixture(scope="module")
def sidecar(launch_shared):
    return launch_shared.sidecar(redaction={}, sampling=KEEP_ALL)


def send(sidecar, name, shuffled=False):
    requests, expected = otlp.capture(name, fresh_ids=True)
    ids = otlp.trace_ids(*requests)
    if shuffled:
        requests = [single for request in requests for single in otlp.one_per_request(request)]
        random.Random(name).shuffle(requests)
    for place, request in enumerate(requests):
        sidecar.send(request)
        if shuffled and place % 3 == 0:  # so that the rest arrives late
            sidecar.flush(ids)
    sidecar.flush(ids)
    return ids, expected


@pytest.mark.parametrize("shuffled", [False, True], ids=["whole", "shuffled"])
@pytest.mark.parametrize("name", otlp.CAPTURE_NAMES)
def test_totals(sidecar, name, shuffled):
    ids, expected = send(sidecar, name, shuffled)
    runs, steps = sidecar.of("genai_runs", *ids), sidecar.of("genai_steps", *ids)

    def total(rows, column):
        values = [row[column] for row in rows if row[column] is not None]
        return sum(values) if values else None

    assert len(runs) == expected["traces"]
    cache_read = 192 if name in CACHE_INSIDE_TEXT else expected["cache_read_tokens"]
    tokens = {
        "InputTokens": expected["input_tokens"],
        "OutputTokens": expected["output_tokens"],
        "CacheReadTokens": cache_read,
    }
    for rows in (runs, steps):
        assert {column: total(rows, column) for column in tokens} == tokens
    assert (total(runs, "ModelCalls"), total(runs, "ToolCalls")) == (expected["model_calls"], expected["tool_calls"])
    assert total(runs, "HasError") == total(runs, "ToolErrors") == expected["has_error"]
    assert total(runs, "CostUsd") == pytest.approx(total(steps, "CostUsd"))
    assert total(runs, "CostUsd") > 0
    calls = [step for step in steps if step["IsModelCall"]]
    assert [step["Model"] for step in calls] == [expected["model"]] * expected["model_calls"]
    assert expected["response_model"] in (None, *{step["ResponseModel"] for step in calls})
    assert len(sidecar.of("otel_traces", *ids)) == expected["spans"]
    assert len(sidecar.of("otel_logs", *ids)) == expected["log_records"]


ADK_FILLER = "Handle the requests as specified in the System Instruction."


def outline(message):
    """Role and parts, without what differs between the captures' scripts: ids, and the words of the failure."""
    parts = []
    for part in message["parts"]:
        if part["type"] == "tool_call_response":
            response = part["response"]
            parts.append(("result", dig(response, "status") or dig(response, "result", "status") or "failed"))
        elif part["type"] == "tool_call":
            parts.append((part["name"], part["arguments"]))
        elif part.get("content") == ADK_FILLER:
            message = message | {"role": "tool"}
        elif part["type"] == "text":
            parts.append(part["content"].strip())
    return json.loads(re.sub(r":[0-9a-f]{16}>", ">", json.dumps([message["role"], *parts])))


QUESTION = (
    "Hi, I am <PERSON>. Where is my order? My email is <EMAIL_ADDRESS>, my phone is <PHONE_NUMBER> and I paid with "
    "card <CREDIT_CARD>. 我叫<PERSON>，手机号<PHONE_NUMBER>"
)
CONVERSATION = [
    ["user", QUESTION],
    ["assistant", ["lookup_order", {"email": ""}]],
    ["tool", ["result", "failed"]],
    ["assistant", ["lookup_order", {"email": "<EMAIL_ADDRESS>"}]],
    ["tool", ["result", "shipped"]],
    ["assistant", "Thanks <PERSON>, order 88213 has shipped to <LOCATION>. A receipt went to <EMAIL_ADDRESS>."],
]
# One was cut by a length limit, and the other writes a transcript that leaves the tool calls out.
LOSSY = {"otel-genai-openai-truncated", "openlit-2025"}


@pytest.mark.parametrize("name", sorted(set(otlp.CAPTURE_NAMES) - LOSSY))
def test_the_conversation_reads_the_same(sidecar, name):
    ids, _ = send(sidecar, name)
    logs = sidecar.of("otel_logs", *ids)
    seen = set()
    for span in sidecar.of("otel_traces", *ids):
        if span["SpanAttributes"].get("gen_ai.operation.name") in ("chat", "generate_content"):
            own = [
                (log["EventName"], log["Body"], log["LogAttributes"]) for log in logs if log["SpanId"] == span["SpanId"]
            ]
            call = exchange(span["SpanAttributes"], own)
            if messages := [outline(message) for message in call.input + call.output]:
                assert messages == CONVERSATION[: len(messages)]
                assert [part["content"][:23] for part in call.system] == ["You are a support agent"]
                assert [tool["name"] for tool in call.tools] in ([], ["lookup_order"])
                seen.add(len(messages))
    assert seen == {2, 4, 6}
