"""Strands Agents. Its messages are span events, which the official table reads."""

from spansieve.base.json_values import dig, structure
from spansieve.coalesce.dialect import Dialect, event, failed_if, on, through
from spansieve.coalesce.parts import plain
from spansieve.otlp import semconv as sc

STRANDS = Dialect(
    "Strands",
    key_prefixes=("gen_ai.event.start_time", "gen_ai.tool.status"),
    scope_prefixes=("strands.",),
    aliases={
        sc.TOOL_ARGUMENTS: [
            on(sc.EXECUTE_TOOL, event("gen_ai.tool.message", "content")),
            on(
                sc.EXECUTE_TOOL,
                through(event(sc.DETAILS_EVENT, sc.INPUT_MESSAGES), lambda v: dig(v, "0", "parts", "0", "arguments")),
            ),
        ],
        sc.TOOL_RESULT: [
            on(sc.EXECUTE_TOOL, through(event("gen_ai.choice", "message"), lambda value: plain(structure(value)))),
            on(
                sc.EXECUTE_TOOL,
                through(
                    event(sc.DETAILS_EVENT, sc.OUTPUT_MESSAGES), lambda v: plain(dig(v, "0", "parts", "0", "response"))
                ),
            ),
        ],
        sc.ERROR_TYPE: [failed_if("gen_ai.tool.status", "error"), failed_if("tool.status", "error")],
    },
)
