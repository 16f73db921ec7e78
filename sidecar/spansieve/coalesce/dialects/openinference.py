"""OpenInference, from Arize."""

import re
from typing import Any

from spansieve.base.json_values import dig
from spansieve.coalesce.dialect import SPAN_NAME, Alias, Dialect, on, parameters, through, translated
from spansieve.coalesce.source import Source
from spansieve.otlp import semconv as sc

_KINDS = {
    "llm": sc.CHAT,
    "tool": sc.EXECUTE_TOOL,
    "agent": sc.INVOKE_AGENT,
    "embedding": sc.EMBEDDINGS,
    "retriever": sc.RETRIEVAL,
    "reranker": sc.RETRIEVAL,
}
_FAILURE_MARK = re.compile(r'"is_error": ?true|"status": ?"error"')


def _raw_where_better(source: Source) -> Any:
    """The flattened copy has no failure marks, and an SDK's attribute limit drops its first messages."""
    is_whole = any(f"llm.input_messages.{first}.message.role" in source.attributes for first in (0, 1))
    if is_whole and not _FAILURE_MARK.search(source.attributes.text("input.value")):
        return None
    return dig(source.decoded("input.value"), "messages")


def _unwrapped(key: str) -> Any:
    return lambda items: [dig(item, key) or item for item in items]


OPENINFERENCE = Dialect(
    "OpenInference",
    key_prefixes=("openinference.span.kind", "llm.model_name", "llm.token_count.", "llm.input_messages."),
    aliases={
        sc.OPERATION: [translated("openinference.span.kind", _KINDS)],
        sc.PROVIDER: ["llm.provider", "llm.system"],
        sc.REQUEST_MODEL: [
            "llm.request.model_name",
            "llm.invocation_parameters#model",
            "llm.model_name",
            "embedding.model_name",
            "reranker.model_name",
        ],
        sc.RESPONSE_MODEL: ["llm.response.model_name", "llm.model_name"],
        sc.RESPONSE_ID: [on(sc.CHAT, "output.value#id"), on(sc.CHAT, "output.value#llm_output.id")],
        sc.FINISH_REASONS: ["llm.finish_reason"],
        **parameters("llm.invocation_parameters"),
        sc.INPUT_TOKENS: ["llm.token_count.prompt", on(sc.EMBEDDINGS, through("llm.token_count.total", int))],
        sc.OUTPUT_TOKENS: ["llm.token_count.completion"],
        sc.CACHE_READ_TOKENS: ["llm.token_count.prompt_details.cache_read"],
        sc.CACHE_WRITE_TOKENS: ["llm.token_count.prompt_details.cache_write"],
        sc.REASONING_TOKENS: ["llm.token_count.completion_details.reasoning"],
        sc.AGENT_NAME: ["agent.name", on(sc.INVOKE_AGENT, "graph.node.id"), on(sc.INVOKE_AGENT, SPAN_NAME)],
        sc.TOOL_NAME: ["tool.name", on(sc.EXECUTE_TOOL, SPAN_NAME)],
        sc.TOOL_CALL_ID: ["tool.id", on(sc.EXECUTE_TOOL, "metadata#lc_tool_call_id")],
        sc.TOOL_ARGUMENTS: [on(sc.EXECUTE_TOOL, "input.value")],
        sc.TOOL_RESULT: [on(sc.EXECUTE_TOOL, "output.value")],
        sc.TOOL_DEFINITIONS: [
            through("llm.tools.*", _unwrapped("tool"), is_whole=True),
            "llm.invocation_parameters#tools",
        ],
        sc.INPUT_MESSAGES: [
            on(sc.CHAT, Alias("`input.value#messages` where it holds more", "input.value", _raw_where_better)),
            on(sc.CONVERSING, "llm.input_messages.*"),
            on(sc.CHAT, "input.value"),
        ],
        sc.OUTPUT_MESSAGES: [on(sc.CONVERSING, "llm.output_messages.*"), on(sc.CHAT, "output.value")],
        sc.RETRIEVAL_QUERY: ["reranker.query", on(sc.RETRIEVAL, "input.value")],
        sc.RETRIEVAL_DOCUMENTS: [
            through("retrieval.documents.*", _unwrapped("document"), is_whole=True),
            through("reranker.output_documents.*", _unwrapped("document"), is_whole=True),
            on(sc.RETRIEVAL, "output.value#documents"),
        ],
        **{
            key: [f"evaluation.{name}", f"annotations.*#0.annotation.{name}"]
            for key, name in (
                (sc.EVALUATION_NAME, "name"),
                (sc.EVALUATION_VALUE, "score"),
                (sc.EVALUATION_LABEL, "label"),
                (sc.EVALUATION_EXPLANATION, "explanation"),
            )
        },
    },
)
