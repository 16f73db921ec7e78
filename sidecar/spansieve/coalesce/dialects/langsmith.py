"""LangSmith's OpenTelemetry export."""

import ast

from spansieve.base.json_values import dig
from spansieve.coalesce.dialect import SPAN_NAME, Alias, Dialect, on, through, translated
from spansieve.otlp import semconv as sc

_KINDS = {"llm": sc.CHAT, "tool": sc.EXECUTE_TOOL, "retriever": sc.RETRIEVAL, "embedding": sc.EMBEDDINGS}
_KIND = "langsmith.span.kind"
_METADATA = "langsmith.metadata."


def _details(side: str, name: str) -> list[str | Alias]:
    key = f"gen_ai.usage.{side}_token_details"
    return [
        through(key, lambda value: dig(ast.literal_eval(value), name), label=f"`{key}#{name}`"),
        f"langsmith.usage_metadata#{side}_token_details.{name}",
        f"gen_ai.completion#generations.0.0.message.kwargs.usage_metadata.{side}_token_details.{name}",
    ]


LANGSMITH = Dialect(
    "LangSmith",
    key_prefixes=(_KIND,),
    aliases={
        sc.OPERATION: [translated(_KIND, _KINDS)],
        sc.PROVIDER: [f"{_METADATA}ls_provider"],
        sc.REQUEST_MODEL: [f"{_METADATA}ls_model_name"],
        sc.INPUT_TOKENS: ["langsmith.usage_metadata#input_tokens"],
        sc.OUTPUT_TOKENS: ["langsmith.usage_metadata#output_tokens"],
        sc.CACHE_READ_TOKENS: _details("input", "cache_read"),
        sc.CACHE_WRITE_TOKENS: _details("input", "cache_creation"),
        sc.REASONING_TOKENS: _details("output", "reasoning"),
        sc.CONVERSATION_ID: [f"{_METADATA}{name}" for name in ("thread_id", "session_id", "conversation_id")],
        sc.USER_ID: [f"{_METADATA}user_id"],
        sc.TOOL_NAME: [on(sc.EXECUTE_TOOL, SPAN_NAME)],
        sc.TOOL_ARGUMENTS: [on(sc.EXECUTE_TOOL, "gen_ai.prompt")],
        sc.TOOL_RESULT: [on(sc.EXECUTE_TOOL, "gen_ai.completion#output"), on(sc.EXECUTE_TOOL, "gen_ai.completion")],
        sc.RETRIEVAL_QUERY: [on(sc.RETRIEVAL, "gen_ai.prompt#query")],
        sc.RETRIEVAL_DOCUMENTS: [on(sc.RETRIEVAL, f"gen_ai.completion#{name}") for name in ("documents", "output")],
    },
    corrections={
        # It writes "chat" for a prompt template and "embeddings" for a retriever. Neither calls a model.
        sc.OPERATION: through(
            _KIND,
            {"prompt": "prompt", "retriever": sc.RETRIEVAL}.get,
            label="prompts and retrievers are no model calls",
        )
    },
)
