"""The current keys, each with the function that turns any sender's value into the current form."""

import math
from collections.abc import Callable
from typing import Any

from spansieve.base.cache import Cache
from spansieve.base.json_values import MalformedError, as_list, dumps, structure, take
from spansieve.coalesce import messages
from spansieve.coalesce.parts import to_parts
from spansieve.otlp import semconv as sc

MAX_COUNT = 2**40

_PROVIDERS = {
    "az.ai.openai": "azure.ai.openai",
    "azure": "azure.ai.openai",
    "az.ai.inference": "azure.ai.inference",
    "vertex_ai": "gcp.vertex_ai",
    "vertexai": "gcp.vertex_ai",
    "vertex": "gcp.vertex_ai",
    "google.vertex": "gcp.vertex_ai",
    "gemini": "gcp.gemini",
    "google.generative-ai": "gcp.gemini",
    "google_genai": "gcp.gemini",
    "google-gla": "gcp.gemini",
    "google": "gcp.gen_ai",
    "xai": "x_ai",
    "aws": "aws.bedrock",
    "bedrock": "aws.bedrock",
    "amazon-bedrock": "aws.bedrock",
    "mistral": "mistral_ai",
    "mistralai": "mistral_ai",
}
_API_SUFFIXES = ("chat", "messages", "responses", "completion", "embedding", "embeddings")
_FRAMEWORKS = frozenset({"strands-agents", "gcp.vertex.agent", "langchain", "langgraph", "crewai", "litellm"})


def text(value: Any) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int):
        raise MalformedError
    return str(value)


def number(value: Any) -> float:
    try:
        if not isinstance(value, bool) and math.isfinite(result := float(value)):
            return result
    except (TypeError, ValueError, OverflowError):
        pass
    raise MalformedError


def count(value: Any) -> int:
    if type(value) is int and 0 <= value <= MAX_COUNT:
        return value
    result = number(value)
    if not result.is_integer() or not 0 <= result <= MAX_COUNT:
        raise MalformedError
    return int(result)


def _integer(value: Any) -> int:
    return value if type(value) is int and abs(value) < 2**63 else count(value)


def provider(value: Any) -> str | None:
    name = text(value).lower()
    head, _, suffix = name.rpartition(".")
    name = head if head and suffix in _API_SUFFIXES else name
    return None if name in _FRAMEWORKS else _PROVIDERS.get(name, name)


def finish_reasons(value: Any) -> list[str] | None:
    return [messages.finish_reason(text(reason)) for reason in as_list(structure(value)) if reason] or None


def _output_type(value: Any) -> str:
    return "json" if text(value).startswith("json") else text(value)


def _document(value: Any) -> str:
    return value if isinstance(value, str) else dumps(value)


def _definitions(value: Any) -> list[Any]:
    tools = []
    for tool in map(structure, as_list(value)):
        if not isinstance(tool, dict):
            raise MalformedError
        tool = dict(tool)
        if group := take(tool, "function_declarations", "functionDeclarations"):
            tools += _definitions(group)
            continue
        if isinstance(inner := structure(take(tool, "function", "toolSpec", "json_schema")), dict):
            tools += _definitions(tool | inner)
            continue
        schema = structure(take(tool, "parameters", "input_schema", "inputSchema", "parameters_json_schema"))
        if isinstance(schema, dict) and schema.keys() == {"json"}:
            schema = schema["json"]
        tools.append({"type": "function"} | tool | ({} if schema is None else {"parameters": schema}))
    return tools


def tool_definitions(value: Any) -> str | None:
    before = structure(value)
    after = _definitions(before)
    if isinstance(value, str) and len(after) == len(before) and all(map(messages.is_same, before, after)):
        return value
    return dumps(after) if after else None


def _system_instructions(value: Any) -> str:
    before = structure(value)
    after = to_parts(before["parts"] if isinstance(before, dict) and "parts" in before else value)
    if isinstance(value, str) and isinstance(before, str) and value.startswith('[{"'):
        raise MalformedError
    return value if isinstance(value, str) and before == after else dumps(after)


def _remembered(convert: Callable[[Any], str | None]) -> Callable[[Any], str | None]:
    """For what every call of an agent sends again."""
    cache = Cache(convert, 4 << 20)
    return lambda value: cache[value] if isinstance(value, str) else convert(value)


# In the order in which they are resolved: aliases can depend on the operation.
FIELDS: dict[str, Callable[[Any], Any]] = {
    sc.OPERATION: text,
    sc.PROVIDER: provider,
    sc.REQUEST_MODEL: text,
    sc.RESPONSE_MODEL: text,
    sc.RESPONSE_ID: text,
    sc.FINISH_REASONS: finish_reasons,
    sc.TEMPERATURE: number,
    sc.TOP_P: number,
    sc.MAX_TOKENS: count,
    sc.SEED: _integer,
    sc.OUTPUT_TYPE: _output_type,
    "openai.request.service_tier": text,
    "openai.response.service_tier": text,
    "openai.response.system_fingerprint": text,
    sc.INPUT_TOKENS: count,
    sc.OUTPUT_TOKENS: count,
    sc.CACHE_READ_TOKENS: count,
    sc.CACHE_WRITE_TOKENS: count,
    sc.REASONING_TOKENS: count,
    sc.CONVERSATION_ID: text,
    sc.USER_ID: text,
    sc.AGENT_NAME: text,
    sc.TOOL_NAME: text,
    sc.TOOL_CALL_ID: text,
    sc.TOOL_ARGUMENTS: _document,
    sc.TOOL_RESULT: _document,
    sc.TOOL_DEFINITIONS: _remembered(tool_definitions),
    sc.SYSTEM_INSTRUCTIONS: _remembered(_system_instructions),
    sc.INPUT_MESSAGES: lambda value: messages.to_json(value, "user"),
    sc.OUTPUT_MESSAGES: lambda value: messages.to_json(value, "assistant"),
    sc.RETRIEVAL_QUERY: text,
    sc.RETRIEVAL_DOCUMENTS: _document,
    sc.EVALUATION_NAME: text,
    sc.EVALUATION_VALUE: number,
    sc.EVALUATION_LABEL: text,
    sc.EVALUATION_EXPLANATION: text,
    sc.ERROR_TYPE: text,
    sc.VERSION: text,
    sc.COHORT: text,
}
# Under these keys a departure from the current shape is rewritten. Other values stay as they came.
RESHAPED = frozenset({sc.PROVIDER, sc.TOOL_DEFINITIONS, sc.SYSTEM_INSTRUCTIONS, sc.INPUT_MESSAGES, sc.OUTPUT_MESSAGES})
