"""The Model Context Protocol's conventions."""

from spansieve.coalesce.dialect import SPAN_NAME, Dialect, on, through
from spansieve.otlp import semconv as sc

MCP = Dialect(
    "MCP",
    key_prefixes=("mcp.method.name",),
    aliases={
        sc.OPERATION: [through("mcp.method.name", {"tools/call": sc.EXECUTE_TOOL}.get)],
        sc.TOOL_NAME: [
            "mcp.tool.name",
            on(sc.EXECUTE_TOOL, through(SPAN_NAME, lambda name: name.partition("tools/call ")[2])),
        ],
    },
)
