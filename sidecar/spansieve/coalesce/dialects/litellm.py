"""LiteLLM, whose `raw_gen_ai_request` spans hold the provider's request and response as Python's repr."""

import ast
from typing import Any

from spansieve.base.json_values import as_list, dig, structure
from spansieve.coalesce.dialect import SPAN_NAME, Alias, Dialect, through
from spansieve.coalesce.messages import finish_reason
from spansieve.coalesce.source import Source
from spansieve.otlp import semconv as sc

_RAW_SPAN = "raw_gen_ai_request"


def _raw_value(source: Source, field: str) -> Any:
    if source.name != _RAW_SPAN:
        return None
    key = next((key for key in source.attributes.values if key.split(".")[::2] == ["llm", field]), "")
    value = source.decoded(key)
    return ast.literal_eval(value) if isinstance(value, str) and value[:1] in ("[", "{") else value


def _raw(path: str) -> Alias:
    field, *steps = path.split(".")
    label = f"`llm.PROVIDER.{field}{'#' + '.'.join(steps) if steps else ''}`"
    return Alias(label, None, lambda source: dig(_raw_value(source, field), *steps))


def _provider(source: Source) -> str | None:
    keys = (key for key in source.attributes.values if key.startswith("llm.") and key.count(".") == 2)
    return next((key.split(".")[1] for key in keys), None) if source.name == _RAW_SPAN else None


def _with_calls(source: Source) -> Any:
    """It leaves a tool call out of the output message, and writes it to flattened keys."""
    messages = structure(source.attributes.get(sc.OUTPUT_MESSAGES))
    if not isinstance(messages, list) or not messages or messages[0].get("tool_calls"):
        return None
    # On a span that several calls overwrote, the flattened keys can be left from an earlier one.
    if finish_reason(messages[0].get("finish_reason")) != "tool_call":
        return None
    if any(part.get("type") == "tool_call" for part in as_list(messages[0].get("parts"))):
        return None
    calls = [call for choice in source.family("gen_ai.completion.") or () if (call := choice.get("function_call"))]
    return [messages[0] | {"tool_calls": calls}, *messages[1:]] if calls else None


LITELLM = Dialect(
    "LiteLLM",
    key_prefixes=("litellm.",),
    scope_prefixes=("litellm",),
    name_prefixes=(_RAW_SPAN,),
    aliases={
        sc.OPERATION: [through(SPAN_NAME, {_RAW_SPAN: sc.CHAT}.get)],
        sc.PROVIDER: [Alias("PROVIDER in `llm.PROVIDER.*`", None, _provider)],
        sc.RESPONSE_MODEL: [_raw("model")],
        sc.RESPONSE_ID: [_raw("id")],
        sc.FINISH_REASONS: [_raw("choices.0.finish_reason"), _raw("stop_reason")],
        sc.INPUT_TOKENS: [_raw("usage.prompt_tokens"), _raw("usage.input_tokens")],
        sc.OUTPUT_TOKENS: [_raw("usage.completion_tokens"), _raw("usage.output_tokens")],
        sc.CACHE_READ_TOKENS: [
            _raw("usage.prompt_tokens_details.cached_tokens"),
            _raw("usage.input_tokens_details.cached_tokens"),
            _raw("usage.cache_read_input_tokens"),
        ],
        sc.CACHE_WRITE_TOKENS: [_raw("usage.cache_creation_input_tokens")],
        sc.REASONING_TOKENS: [_raw("usage.completion_tokens_details.reasoning_tokens")],
        sc.TOOL_DEFINITIONS: [_raw("tools")],
        sc.SYSTEM_INSTRUCTIONS: [_raw("system")],
        sc.INPUT_MESSAGES: [_raw("messages")],
        sc.OUTPUT_MESSAGES: [_raw("choices"), _raw("content")],
    },
    corrections={
        sc.OUTPUT_MESSAGES: Alias("adds `gen_ai.completion.N.function_call`", "gen_ai.completion.*", _with_calls)
    },
    excludes_cache=lambda source: {"input_tokens", "cache_read_input_tokens"} <= set(_raw_value(source, "usage") or ()),
)
