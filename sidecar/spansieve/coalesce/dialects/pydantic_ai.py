"""Pydantic AI."""

from typing import Any

from spansieve.base.json_values import structure
from spansieve.coalesce.dialect import SPAN_NAME, Alias, Dialect, on, through
from spansieve.otlp import semconv as sc

_SPANS = {"agent run": sc.INVOKE_AGENT, "running tool": sc.EXECUTE_TOOL}


def _events(outputs: bool) -> Alias:
    def read(value: Any) -> Any:
        return [
            {key: field for key, field in item.items() if not key.startswith("gen_ai.")}
            for item in structure(value)
            if (item.get("event.name") == "gen_ai.choice") == outputs
        ] or None

    return on(sc.CHAT, through("events", read))


def _details(*names: str) -> list[str]:
    return [f"gen_ai.usage.details.{name}" for name in names]


PYDANTIC_AI = Dialect(
    "Pydantic AI",
    key_prefixes=("pydantic_ai.", "model_request_parameters"),
    scope_prefixes=("pydantic-ai",),
    aliases={
        sc.OPERATION: [through(SPAN_NAME, _SPANS.get)],
        sc.REQUEST_MODEL: ["model_name"],
        sc.CACHE_READ_TOKENS: _details("cache_read_tokens", "cached_tokens", "cache_read_input_tokens"),
        sc.CACHE_WRITE_TOKENS: _details("cache_write_tokens", "cache_creation_input_tokens"),
        sc.REASONING_TOKENS: _details("reasoning_tokens", "thoughts_tokens"),
        sc.AGENT_NAME: ["agent_name"],
        sc.TOOL_ARGUMENTS: ["tool_arguments"],
        sc.TOOL_RESULT: ["tool_response"],
        sc.TOOL_DEFINITIONS: ["model_request_parameters#function_tools"],
        sc.INPUT_MESSAGES: [_events(outputs=False)],
        sc.OUTPUT_MESSAGES: [_events(outputs=True), "final_result"],
    },
)
