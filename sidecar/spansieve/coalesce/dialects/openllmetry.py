"""OpenLLMetry, from Traceloop. LiteLLM and others borrow its `llm.*` and flattened keys."""

from typing import Any

from spansieve.base.json_values import unwrapped
from spansieve.coalesce.dialect import EVENTS, Alias, Dialect, call_arguments, on, through, translated
from spansieve.coalesce.source import Source
from spansieve.otlp import semconv as sc

_KINDS = {"tool": sc.EXECUTE_TOOL, "agent": sc.INVOKE_AGENT, "workflow": sc.INVOKE_WORKFLOW}
# "completion" is written for chat APIs too.
_REQUESTS = {
    **dict.fromkeys(("completion", "acompletion", "responses", "aresponses"), sc.CHAT),
    **dict.fromkeys(("embedding", "aembedding"), sc.EMBEDDINGS),
    "rerank": sc.RETRIEVAL,
}
_VECTOR_STORES = ("chromadb", "lancedb", "marqo", "milvus", "pinecone", "qdrant", "weaviate")
_RESULT = "db.query.result"


def _results(source: Source) -> list[dict[str, Any]] | None:
    found = (values for name, values in source.events if name == _RESULT)
    return [{key.removeprefix(f"{_RESULT}."): value for key, value in values.items()} for values in found] or None


_DOCUMENTS = Alias(f"`{_RESULT}` events", EVENTS, _results)

OPENLLMETRY = Dialect(
    "OpenLLMetry",
    key_prefixes=("traceloop.", "llm.request.", "llm.usage.", "gen_ai.prompt.", "gen_ai.completion.", "gen_ai.user"),
    scope_prefixes=tuple(f"opentelemetry.instrumentation.{store}" for store in _VECTOR_STORES),
    aliases={
        sc.OPERATION: [
            translated("llm.request.type", _REQUESTS),
            translated("traceloop.span.kind", _KINDS),
            through(_DOCUMENTS, lambda _: sc.RETRIEVAL),
        ],
        sc.REQUEST_MODEL: ["llm.request.model"],
        sc.RESPONSE_MODEL: ["llm.response.model"],
        sc.FINISH_REASONS: [
            through("gen_ai.completion.*", lambda choices: [choice.get("finish_reason") for choice in choices]),
            "llm.response.finish_reason",
            "llm.response.stop_reason",
        ],
        sc.INPUT_TOKENS: ["llm.usage.prompt_tokens"],
        sc.OUTPUT_TOKENS: ["llm.usage.completion_tokens"],
        sc.REASONING_TOKENS: ["llm.usage.reasoning_tokens"],
        sc.CONVERSATION_ID: [f"traceloop.association.properties.{name}" for name in ("session_id", "thread_id")],
        sc.USER_ID: ["traceloop.association.properties.user_id", "gen_ai.user", "llm.user"],
        sc.AGENT_NAME: [on(sc.INVOKE_AGENT, "traceloop.entity.name")],
        sc.TOOL_NAME: [on(sc.EXECUTE_TOOL, "traceloop.entity.name")],
        sc.TOOL_ARGUMENTS: [on(sc.EXECUTE_TOOL, through("traceloop.entity.input", call_arguments, is_whole=True))],
        sc.TOOL_RESULT: [on(sc.EXECUTE_TOOL, through("traceloop.entity.output", unwrapped, is_whole=True))],
        sc.TOOL_DEFINITIONS: ["llm.request.functions.*"],
        sc.INPUT_MESSAGES: [on(sc.CONVERSING, "gen_ai.prompt.*")],
        sc.OUTPUT_MESSAGES: [on(sc.CONVERSING, "gen_ai.completion.*")],
        sc.RETRIEVAL_DOCUMENTS: [_DOCUMENTS],
    },
)
