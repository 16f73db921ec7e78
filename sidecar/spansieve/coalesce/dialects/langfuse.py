"""Langfuse's SDK."""

from typing import Any

from spansieve.base.json_values import structure
from spansieve.coalesce.dialect import (
    SPAN_NAME,
    Alias,
    Dialect,
    call_arguments,
    failed_if,
    on,
    parameters,
    through,
    translated,
)
from spansieve.otlp import semconv as sc

_TYPES = {
    "generation": sc.CHAT,
    "tool": sc.EXECUTE_TOOL,
    "agent": sc.INVOKE_AGENT,
    "embedding": sc.EMBEDDINGS,
    "retriever": sc.RETRIEVAL,
}
_INPUT, _OUTPUT, _USAGE = (f"langfuse.observation.{name}" for name in ("input", "output", "usage_details"))


def _usage(*paths: str) -> list[str]:
    return [f"{_USAGE}#{path}" for path in paths]


def _all_of(side: str) -> Alias:
    """In Langfuse's own form, `input` and each `input_...` are separate buckets that add up."""

    def read(value: Any) -> Any:
        usage = structure(value)
        if side not in usage or usage.get("total") == usage.get("input", 0) + usage.get("output", 0):
            return usage.get(side)
        return sum(count for key, count in usage.items() if side in key and isinstance(count, int))

    return through(_USAGE, read, label=f"the `{side}` buckets of `{_USAGE}`")


LANGFUSE = Dialect(
    "Langfuse",
    key_prefixes=("langfuse.observation.",),
    aliases={
        sc.OPERATION: [translated("langfuse.observation.type", _TYPES)],
        sc.RESPONSE_MODEL: ["langfuse.observation.model.name"],
        **parameters("langfuse.observation.model.parameters"),
        sc.INPUT_TOKENS: [*_usage("prompt_tokens", "input_tokens"), _all_of("input")],
        sc.OUTPUT_TOKENS: [*_usage("completion_tokens", "output_tokens"), _all_of("output")],
        sc.CACHE_READ_TOKENS: _usage(
            "prompt_tokens_details.cached_tokens",
            "input_tokens_details.cached_tokens",
            "input_cached_tokens",
            "input_cache_read",
            "cache_read_input_tokens",
        ),
        sc.CACHE_WRITE_TOKENS: _usage("input_cache_creation", "cache_creation_input_tokens"),
        sc.REASONING_TOKENS: _usage(
            "completion_tokens_details.reasoning_tokens",
            "output_tokens_details.reasoning_tokens",
            "output_reasoning_tokens",
            "output_reasoning",
        ),
        sc.CONVERSATION_ID: ["langfuse.session.id"],
        sc.USER_ID: ["langfuse.user.id"],
        sc.AGENT_NAME: [on(sc.INVOKE_AGENT, SPAN_NAME)],
        sc.TOOL_NAME: [on(sc.EXECUTE_TOOL, SPAN_NAME)],
        sc.TOOL_ARGUMENTS: [on(sc.EXECUTE_TOOL, through(_INPUT, call_arguments, is_whole=True))],
        sc.TOOL_RESULT: [on(sc.EXECUTE_TOOL, _OUTPUT)],
        sc.TOOL_DEFINITIONS: [on(sc.CHAT, f"{_INPUT}#tools")],
        sc.INPUT_MESSAGES: [on(sc.CHAT, _INPUT)],
        sc.OUTPUT_MESSAGES: [on(sc.CHAT, _OUTPUT)],
        sc.RETRIEVAL_DOCUMENTS: [on(sc.RETRIEVAL, _OUTPUT)],
        sc.ERROR_TYPE: [failed_if("langfuse.observation.level", "error")],
        sc.VERSION: ["langfuse.version", "langfuse.release"],
    },
    excludes_cache=lambda source: {"input_tokens", "cache_read_input_tokens"} <= set(source.decoded(_USAGE) or ()),
)
