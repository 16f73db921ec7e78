"""The Claude Agent SDK, which sends Claude Code's spans."""

from spansieve.coalesce.dialect import SPAN_NAME, Alias, Dialect, event, failed_if, on, through
from spansieve.otlp import semconv as sc

_SPANS = {
    "claude_code.interaction": sc.INVOKE_AGENT,
    "claude_code.llm_request": sc.CHAT,
    "claude_code.tool": sc.EXECUTE_TOOL,
    "claude_code.tool.execution": sc.EXECUTE_TOOL,
}

CLAUDE_AGENT = Dialect(
    "Claude Agent SDK",
    scope_prefixes=("com.anthropic.claude_code",),
    name_prefixes=("claude_code.",),
    aliases={
        sc.OPERATION: [through(SPAN_NAME, _SPANS.get)],
        sc.PROVIDER: [on(sc.CHAT, Alias("always `anthropic`", None, lambda source: "anthropic"))],
        sc.REQUEST_MODEL: ["model"],
        sc.RESPONSE_ID: ["request_id"],
        sc.FINISH_REASONS: ["stop_reason"],
        sc.INPUT_TOKENS: ["input_tokens"],
        sc.OUTPUT_TOKENS: ["output_tokens"],
        sc.CACHE_READ_TOKENS: ["cache_read_tokens"],
        sc.CACHE_WRITE_TOKENS: ["cache_creation_tokens"],
        sc.TOOL_NAME: ["tool_name"],
        sc.TOOL_CALL_ID: ["tool_use_id"],
        sc.TOOL_ARGUMENTS: ["tool_input", through("full_command", lambda command: {"command": command})],
        sc.TOOL_RESULT: [event("tool.output", "output"), event("tool.output", "content")],
        sc.INPUT_MESSAGES: ["user_prompt"],
        sc.ERROR_TYPE: [failed_if("success", "false"), failed_if("event.name", "api_error")],
    },
    excludes_cache=lambda source: (
        str(source.attributes.get("input_tokens")) == str(source.attributes.get(sc.INPUT_TOKENS))
    ),
)
