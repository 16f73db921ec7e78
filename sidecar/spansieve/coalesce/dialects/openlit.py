"""OpenLIT."""

from spansieve.coalesce.dialect import Dialect, on
from spansieve.otlp import semconv as sc

OPENLIT = Dialect(
    "OpenLIT",
    key_prefixes=("openlit.", "gen_ai.client.token.usage"),
    scope_prefixes=("openlit",),
    aliases={
        sc.CACHE_READ_TOKENS: ["gen_ai.usage.prompt_tokens_details.cached_tokens"],
        sc.REASONING_TOKENS: ["gen_ai.usage.completion_tokens_details.reasoning_tokens"],
        sc.USER_ID: ["gen_ai.request.user"],
        sc.TOOL_ARGUMENTS: [on(sc.EXECUTE_TOOL, "gen_ai.tool.args")],
        sc.RETRIEVAL_QUERY: ["gen_ai.retrieval.query"],
    },
    # It passes on Anthropic's own count under the standard key.
    excludes_cache=lambda source: (
        source.scope in ("openlit.instrumentation.anthropic", "openlit.otel.tracing")
        and source.attributes.text(sc.PROVIDER) == "anthropic"
    ),
)
