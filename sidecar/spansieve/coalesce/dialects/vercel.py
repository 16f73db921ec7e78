"""The `ai.*` keys of the Vercel AI SDK."""

from typing import Any

from spansieve.base.json_values import as_list, dig
from spansieve.coalesce.dialect import Alias, Dialect, on, through
from spansieve.coalesce.source import Source
from spansieve.otlp import semconv as sc

_OPERATIONS = {
    **dict.fromkeys(("doGenerate", "doStream"), sc.CHAT),
    **dict.fromkeys(("generateText", "streamText", "generateObject", "streamObject"), sc.INVOKE_AGENT),
    "doEmbed": sc.EMBEDDINGS,
    "doRerank": sc.RETRIEVAL,
    "toolCall": sc.EXECUTE_TOOL,
}
_METADATA = "ai.response.providerMetadata"


def _answer(source: Source) -> list[dict[str, Any]] | None:
    get = source.attributes.get
    texts = (
        ("reasoning", get("ai.response.reasoning")),
        ("text", get("ai.response.text") or get("ai.response.object")),
    )
    parts = [{"type": kind, "content": text} for kind, text in texts if text]
    calls = as_list(source.decoded("ai.response.toolCalls"))
    message = {
        "role": "assistant",
        "parts": parts,
        "tool_calls": calls,
        "finish_reason": get("ai.response.finishReason"),
    }
    return [message] if parts or calls else None


def _excludes_cache(source: Source) -> bool:
    """Until version 6 brought `inputTokenDetails`, it passed on Anthropic's and Bedrock's own count."""
    attributes = source.attributes
    if source.operation != sc.CHAT or any(key.startswith("ai.usage.inputTokenDetails.") for key in attributes.values):
        return False
    if (own := dig(source.decoded(_METADATA), "anthropic", "usage", "input_tokens")) is not None:
        return bool(own == attributes.get(sc.INPUT_TOKENS))
    return any(name in attributes.text(sc.PROVIDER) for name in ("anthropic", "bedrock"))


VERCEL = Dialect(
    "Vercel AI SDK",
    key_prefixes=("ai.operationId", "ai.model.", "ai.usage.", "ai.toolCall."),
    excludes_cache=_excludes_cache,
    aliases={
        sc.OPERATION: [through("ai.operationId", lambda name: _OPERATIONS.get(name.rpartition(".")[2], sc.CHAIN))],
        sc.PROVIDER: ["ai.model.provider"],
        sc.REQUEST_MODEL: ["ai.model.id"],
        sc.RESPONSE_MODEL: ["ai.response.model"],
        sc.RESPONSE_ID: ["ai.response.id"],
        sc.FINISH_REASONS: ["ai.response.finishReason"],
        sc.TEMPERATURE: ["ai.settings.temperature"],
        sc.TOP_P: ["ai.settings.topP"],
        sc.MAX_TOKENS: ["ai.settings.maxOutputTokens", "ai.settings.maxTokens"],
        sc.INPUT_TOKENS: ["ai.usage.inputTokens", "ai.usage.promptTokens", "ai.usage.tokens"],
        sc.OUTPUT_TOKENS: ["ai.usage.outputTokens", "ai.usage.completionTokens"],
        sc.CACHE_READ_TOKENS: [
            "ai.usage.inputTokenDetails.cacheReadTokens",
            "ai.usage.cachedInputTokens",
            on(sc.CHAT, f"{_METADATA}#anthropic.cacheReadInputTokens"),
            on(sc.CHAT, f"{_METADATA}#openai.cachedPromptTokens"),
        ],
        sc.CACHE_WRITE_TOKENS: [
            "ai.usage.inputTokenDetails.cacheWriteTokens",
            on(sc.CHAT, f"{_METADATA}#anthropic.cacheCreationInputTokens"),
            on(sc.CHAT, f"{_METADATA}#bedrock.usage.cacheWriteInputTokens"),
        ],
        sc.REASONING_TOKENS: ["ai.usage.outputTokenDetails.reasoningTokens", "ai.usage.reasoningTokens"],
        sc.CONVERSATION_ID: ["ai.telemetry.metadata.sessionId"],
        sc.USER_ID: ["ai.telemetry.metadata.userId"],
        sc.AGENT_NAME: ["ai.telemetry.functionId"],
        sc.TOOL_NAME: ["ai.toolCall.name"],
        sc.TOOL_CALL_ID: ["ai.toolCall.id"],
        sc.TOOL_ARGUMENTS: ["ai.toolCall.args", "ai.toolCall.input"],
        sc.TOOL_RESULT: ["ai.toolCall.result", "ai.toolCall.output"],
        sc.TOOL_DEFINITIONS: ["ai.prompt.tools"],
        sc.SYSTEM_INSTRUCTIONS: ["ai.prompt#system"],
        sc.INPUT_MESSAGES: ["ai.prompt.messages", "ai.prompt#messages", "ai.prompt#prompt"],
        sc.OUTPUT_MESSAGES: [Alias("`ai.response.text`, `.object`, `.reasoning` and `.toolCalls`", None, _answer)],
        sc.RETRIEVAL_DOCUMENTS: ["ai.documents"],
    },
)
