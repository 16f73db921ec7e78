"""Google's Agent Development Kit."""

from typing import Any

from spansieve.base.json_values import dig
from spansieve.coalesce.dialect import SPAN_NAME, Dialect, on, through
from spansieve.otlp import semconv as sc

_PREFIX = "gcp.vertex.agent."
_REQUEST, _RESPONSE = f"{_PREFIX}llm_request", f"{_PREFIX}llm_response"
# Span names from before it wrote `gen_ai.operation.name`.
_SPANS = {"call_llm": sc.CHAT, "execute_tool": sc.EXECUTE_TOOL, "agent_run": sc.INVOKE_AGENT}


def _answer(response: Any) -> Any:
    content = dig(response, "content")
    return content and [content | {"finish_reason": dig(response, "finish_reason")}]


GOOGLE_ADK = Dialect(
    "Google ADK",
    key_prefixes=(_PREFIX,),
    aliases={
        sc.OPERATION: [through(SPAN_NAME, lambda name: _SPANS.get(name.partition(" ")[0]))],
        sc.RESPONSE_MODEL: [f"{_RESPONSE}#model_version"],
        sc.FINISH_REASONS: [f"{_RESPONSE}#finish_reason"],
        sc.TEMPERATURE: [f"{_REQUEST}#config.temperature"],
        sc.INPUT_TOKENS: [f"{_RESPONSE}#usage_metadata.prompt_token_count"],
        sc.OUTPUT_TOKENS: [f"{_RESPONSE}#usage_metadata.candidates_token_count"],
        sc.CACHE_READ_TOKENS: [f"{_RESPONSE}#usage_metadata.cached_content_token_count"],
        sc.CONVERSATION_ID: [f"{_PREFIX}session_id"],
        sc.TOOL_ARGUMENTS: [on(sc.EXECUTE_TOOL, f"{_PREFIX}tool_call_args")],
        sc.TOOL_RESULT: [on(sc.EXECUTE_TOOL, f"{_PREFIX}tool_response")],
        sc.TOOL_DEFINITIONS: [f"{_REQUEST}#config.tools"],
        sc.SYSTEM_INSTRUCTIONS: [f"{_REQUEST}#config.system_instruction"],
        sc.INPUT_MESSAGES: [f"{_REQUEST}#contents"],
        sc.OUTPUT_MESSAGES: [through(_RESPONSE, _answer)],
        sc.ERROR_TYPE: [through(f"{_RESPONSE}#error_code", lambda code: None if code == "MAX_TOKENS" else code)],
    },
    corrections={
        # After parallel calls it adds one span that merges their results and runs nothing.
        sc.OPERATION: through(
            SPAN_NAME, {"execute_tool (merged)": sc.CHAIN}.get, label="`execute_tool (merged)` is no tool"
        )
    },
)
