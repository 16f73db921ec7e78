"""The rules of coalescing, and the dialects and shapes that no capture has."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness import otlp
from harness.runs import attributes_of, clean, coalesced, run_of
from spansieve.base.json_values import structure
from spansieve.coalesce.dialect import alias
from spansieve.coalesce.dialects import DIALECTS
from spansieve.coalesce.fields import FIELDS
from spansieve.otlp import semconv as sc
from spansieve.otlp.values import to_dict

LEAN = {"coalesce": {"keep_originals": False}}


def text(content):
    return {"type": "text", "content": content}


def call(call_id, **arguments):
    return {"type": "tool_call", "id": call_id, "name": "find", "arguments": arguments}


def result(call_id, response, **more):
    return {"type": "tool_call_response", "id": call_id, "response": response, **more}


def message(role, *parts, **more):
    return {"role": role, "parts": list(parts), **more}


def span(attributes, name="work", **fields):
    encoded = {key: json.dumps(value) if isinstance(value, dict | list) else value for key, value in attributes.items()}
    return otlp.span(name=name, attributes=encoded, **fields)


def generation(side, value):
    return span({"langfuse.observation.type": "generation", f"langfuse.observation.{side}": value})


CASES = {
    "the newest generation wins, and aliases are not added up": (
        span(
            {
                "gen_ai.usage.input_tokens": 5,
                "gen_ai.usage.prompt_tokens": 9,
                "llm.token_count.prompt": 7,
                "gen_ai.system": "az.ai.openai",
            }
        ),
        {sc.INPUT_TOKENS: 5, "gen_ai.usage.prompt_tokens": 9, sc.PROVIDER: "azure.ai.openai"},
    ),
    "input below the cached count leaves it out": (
        span({sc.INPUT_TOKENS: 5, "gen_ai.usage.cache_creation.input_tokens": 60}),
        {sc.INPUT_TOKENS: 65, sc.ORIGINAL + sc.INPUT_TOKENS: 5, sc.CACHE_WRITE_TOKENS: 60},
    ),
    "so does one that the total gives away": (
        span({sc.INPUT_TOKENS: 90, sc.OUTPUT_TOKENS: 5, sc.CACHE_READ_TOKENS: 60, "gen_ai.usage.total_tokens": 155}),
        {sc.INPUT_TOKENS: 150},
    ),
    "a span that is not GenAI gets nothing": (span({"session.id": "s", "model": "T"}), {sc.CONVERSATION_ID: None}),
    "Responses API input, with parallel calls": (
        generation(
            "input",
            {
                "input": [
                    {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "hi"}]},
                    {"type": "function_call", "call_id": "a", "name": "find", "arguments": '{"q": 1}'},
                    {"type": "function_call", "call_id": "b", "name": "find", "arguments": '{"q": 2}'},
                    {"type": "function_call_output", "call_id": "a", "output": "one"},
                    {"type": "function_call_output", "call_id": "b", "output": "two"},
                ]
            },
        ),
        {
            sc.INPUT_MESSAGES: [
                message("user", text("hi")),
                message("assistant", call("a", q=1), call("b", q=2)),
                message("tool", result("a", "one")),
                message("tool", result("b", "two")),
            ]
        },
    ),
    "Responses API output": (
        generation(
            "output",
            {
                "output": [
                    {"type": "reasoning", "summary": [{"type": "summary_text", "text": "think"}]},
                    {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "done"}]},
                ]
            },
        ),
        {sc.OUTPUT_MESSAGES: [message("assistant", {"type": "reasoning", "content": "think"}, text("done"))]},
    ),
    "Anthropic blocks": (
        generation(
            "input",
            [
                {
                    "role": "user",
                    "content": [
                        {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AAAA"}}
                    ],
                },
                {"role": "assistant", "content": [{"type": "tool_use", "id": "a", "name": "find", "input": {"q": 1}}]},
                {
                    "role": "user",
                    "content": [
                        {
                            "type": "tool_result",
                            "tool_use_id": "a",
                            "is_error": True,
                            "content": [{"type": "text", "text": "no"}],
                        }
                    ],
                },
            ],
        ),
        {
            sc.INPUT_MESSAGES: [
                message("user", {"type": "blob", "modality": "image", "mime_type": "image/png", "content": "AAAA"}),
                message("assistant", call("a", q=1)),
                message("tool", result("a", "no", is_error=True)),
            ]
        },
    ),
    "Langfuse's own usage buckets": (
        span(
            {
                "langfuse.observation.usage_details": {
                    "input": 70,
                    "input_cache_read": 30,
                    "output": 5,
                    "output_reasoning": 2,
                }
            }
        ),
        {sc.INPUT_TOKENS: 100, sc.CACHE_READ_TOKENS: 30, sc.OUTPUT_TOKENS: 7},
    ),
    "flattened indexes in numeric order, and a call flattened twice": (
        span(
            {
                "openinference.span.kind": "LLM",
                "llm.output_messages.10.message.role": "assistant",
                "llm.output_messages.10.message.contents.0.tool_call.id": "a",
                "llm.output_messages.10.message.contents.0.tool_call.function.name": "find",
                "llm.output_messages.10.message.contents.0.tool_call.function.arguments": "{}",
                "llm.output_messages.10.message.tool_calls.0.tool_call.id": "a",
                "llm.output_messages.9.message.contents.0.message_content.type": "text",
                "llm.output_messages.9.message.contents.0.message_content.text": "first",
            }
        ),
        {sc.OUTPUT_MESSAGES: [message("assistant", text("first")), message("assistant", call("a"))]},
    ),
    "OpenInference retrieval": (
        span(
            {
                "openinference.span.kind": "RETRIEVER",
                "input.value": "returns",
                "retrieval.documents.0.document.id": "d1",
            }
        ),
        {sc.OPERATION: "retrieval", sc.RETRIEVAL_QUERY: "returns", sc.RETRIEVAL_DOCUMENTS: [{"id": "d1"}]},
    ),
    "OpenLLMetry retrieval": (
        span({"traceloop.workflow.name": "rag"}, events=[("db.query.result", {"db.query.result.id": "d1"})]),
        {sc.OPERATION: "retrieval", sc.RETRIEVAL_DOCUMENTS: [{"id": "d1"}]},
    ),
    "Vercel embeddings": (
        span({"ai.operationId": "ai.embed.doEmbed", "ai.model.provider": "openai.embedding", "ai.usage.tokens": 8}),
        {sc.OPERATION: "embeddings", sc.PROVIDER: "openai", sc.INPUT_TOKENS: 8},
    ),
    "a guardrail": (span({"openinference.span.kind": "GUARDRAIL"}), {sc.OPERATION: "guardrail"}),
    "a handoff": (
        span({"openinference.span.kind": "TOOL"}, "handoff to billing"),
        {sc.OPERATION: "execute_tool", sc.TOOL_NAME: "handoff to billing"},
    ),
    "MCP": (
        span({"mcp.method.name": "tools/call"}, "tools/call find"),
        {sc.OPERATION: "execute_tool", sc.TOOL_NAME: "find"},
    ),
    "a LangSmith model call": (
        span(
            {
                "langsmith.span.kind": "llm",
                "gen_ai.system": "langchain",
                "langsmith.metadata.ls_provider": "anthropic",
                "langsmith.metadata.thread_id": "t1",
                "gen_ai.usage.input_token_details": "{'cache_read': 3}",
                "gen_ai.prompt": {
                    "messages": [
                        [{"lc": 1, "id": ["langchain", "HumanMessage"], "kwargs": {"content": "hi", "type": "human"}}]
                    ]
                },
                "gen_ai.completion": {
                    "generations": [
                        [{"text": "yes", "message": {"lc": 1, "id": ["AIMessage"], "kwargs": {"content": "yes"}}}]
                    ]
                },
            }
        ),
        {
            sc.PROVIDER: "anthropic",
            sc.CONVERSATION_ID: "t1",
            sc.CACHE_READ_TOKENS: 3,
            sc.INPUT_MESSAGES: [message("user", text("hi"))],
            sc.OUTPUT_MESSAGES: [message("assistant", text("yes"))],
        },
    ),
    "a LangSmith prompt template is no model call": (
        span({"langsmith.span.kind": "prompt", sc.OPERATION: "chat"}),
        {sc.OPERATION: "prompt", sc.ORIGINAL + sc.OPERATION: "chat"},
    ),
    "a Claude Agent SDK request": (
        span(
            {"model": "claude-haiku-4-5", "input_tokens": 900, "cache_read_tokens": 100, "success": False},
            "claude_code.llm_request",
        ),
        {sc.OPERATION: "chat", sc.PROVIDER: "anthropic", sc.INPUT_TOKENS: 1000, sc.ERROR_TYPE: "_OTHER"},
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_case(name):
    record, expected = CASES[name]
    attributes = attributes_of(record)
    assert {key: structure(attributes.get(key)) for key in expected} == expected


@pytest.mark.parametrize("config", [{}, LEAN], ids=["kept", "lean"])
def test_coalescing_twice_changes_nothing(config):
    requests = [request for name in otlp.CAPTURE_NAMES for request in otlp.capture(name)[0]]
    for request in (*requests, *(otlp.request(record) for record, _ in CASES.values())):
        once = coalesced(request, **config)
        assert coalesced(once, **config) == once


@pytest.mark.parametrize("name", otlp.CAPTURE_NAMES)
def test_no_value_is_lost_and_dropping_originals_changes_no_result(name):
    for request in otlp.capture(name)[0]:
        versions = (request, coalesced(request), coalesced(request, **LEAN))
        for records in zip(*map(otlp.signal_of(request).walk, versions), strict=True):
            before, after, lean = (to_dict(record.attributes) for record in records)
            for key, value in before.items():
                assert value in (after[key], after.get(sc.ORIGINAL + key), "")
            assert (
                lean.items() <= after.items()
                if all(isinstance(v, str) for v in lean.values())
                else lean.keys() <= after.keys()
            )
            assert {key: lean.get(key) for key in FIELDS} == {key: after.get(key) for key in FIELDS}


def test_a_key_goes_only_once_its_value_is_in_the_result():
    attributes = attributes_of(
        span(
            {
                "gen_ai.usage.prompt_tokens": 5,
                "llm.token_count.prompt": 6,
                "llm.invocation_parameters": {"model": "m", "seed": 1},
                "gen_ai.prompt.0.content": "hi",
                "gen_ai.prompt.name": "greeting",
                "langfuse.observation.type": "generation",
                "langfuse.observation.output": {"choices": [{"message": {"content": "yes"}}], "id": "r1"},
                "unknown": 1,
            }
        ),
        **LEAN,
    )
    assert attributes.keys() - FIELDS.keys() == {
        "llm.token_count.prompt",
        "llm.invocation_parameters",
        "gen_ai.prompt.name",
        "langfuse.observation.type",
        "langfuse.observation.output",
        "unknown",
    }


def test_the_users_own_aliases():
    aliases = {
        sc.REQUEST_MODEL: "app.model",
        sc.INPUT_TOKENS: "app.usage#in",
        sc.VERSION: "app.release",
        sc.COHORT: ["app.plan"],
    }
    record = span({"app.model": "m", "app.usage": {"in": 4}, "app.plan": "free"})
    attributes = attributes_of(record, resource={"app.release": "r7"}, coalesce={"aliases": aliases})
    assert [attributes[key] for key in (*aliases, sc.OPERATION)] == ["m", 4, "r7", "free", "chat"]


def test_a_malformed_value_stays_and_is_counted():
    wrong = {sc.INPUT_TOKENS: "many", sc.OUTPUT_TOKENS: -1, sc.INPUT_MESSAGES: '[{"role": "user", "par'}
    assert attributes_of(span(wrong)) == wrong
    assert clean(otlp.request(span(wrong))).malformed == dict.fromkeys(wrong, 1)


KEYS = sorted(
    {*FIELDS, "gen_ai.completion.0.function_call", "llm.openai.usage"}
    | {
        key.replace("*", "0.message")
        for d in DIALECTS
        for specs in d.aliases.values()
        for s in specs
        if (key := alias(s).key)
    }
)
WORDS = st.sampled_from(
    "role parts content type tool tool_calls message messages function id text tool_result tool_call_response "
    "lc kwargs source image response usage input chat LLM generation execute_tool assistant error "
    "finish_reason name".split()
)
junk = st.recursive(
    WORDS | st.none() | st.booleans() | st.integers(-(2**63), 2**63 - 1) | st.floats() | st.just("[{"),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=4),
    max_leaves=10,
)


@settings(max_examples=600)
@given(st.dictionaries(st.sampled_from(KEYS), junk | junk.map(json.dumps), max_size=10), junk, st.booleans())
@pytest.mark.slow
def test_no_value_fails_the_batch(attributes, body, is_raw):
    record = otlp.span(
        name="raw_gen_ai_request" if is_raw else "x", attributes=attributes, events=[("gen_ai.choice", attributes)]
    )
    logs = [
        otlp.log(record.trace_id, body, attributes, event_name=name)
        for name in ("gen_ai.tool.message", sc.DETAILS_EVENT, sc.EVALUATION_EVENT)
    ]
    run = run_of(record, *logs)
    assert len(run.spans) == 1
    assert (run.usage.input or 0) >= 0
