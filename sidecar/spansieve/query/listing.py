"""Lists of runs and of conversations."""

from spansieve.base.errors import UserError
from spansieve.query.filters import FAILED, RunFilter
from spansieve.sinks.clickhouse.reader import Reader, Row

Rows = list[Row]

MAX_LIMIT = 10_000
_ORDERS = {"newest": "Timestamp DESC", "cost": "CostUsd DESC", "duration": "Duration DESC"}
RUN_COLUMNS = f"""
    TraceId AS trace_id, formatDateTime(Timestamp, '%FT%TZ') AS time, ServiceName AS service, Name AS name,
    Version AS version, Cohort AS cohort, ConversationId AS conversation_id, UserId AS user_id, Models AS models,
    ModelCalls AS model_calls, ToolCalls AS tool_calls, InputTokens AS input_tokens, OutputTokens AS output_tokens,
    CostUsd AS cost_usd, Duration / 1e9 AS seconds, HasError AS has_error, toBool({FAILED}) AS failed, Cause AS cause,
    Scores AS scores, Kept AS kept, KeepReason AS keep_reason, Weight AS weight, Partial AS partial"""


def _page(limit: int, offset: int) -> str:
    if not 1 <= limit <= MAX_LIMIT or not 0 <= offset <= 10**9:
        raise UserError(f"limit is from 1 to {MAX_LIMIT}, and offset is not negative")
    return f"LIMIT {limit:d} OFFSET {offset:d}"


def runs(
    reader: Reader, wanted: RunFilter, order: str = "newest", limit: int = 50, offset: int = 0, also: str = "1"
) -> Rows:
    """Finds the ids first, so that the wide columns are read for one page only."""
    if order not in _ORDERS:
        raise UserError(f"order is one of {', '.join(_ORDERS)}")
    where, values = wanted.where()
    sort = f"ORDER BY {_ORDERS[order]}, TraceId"
    found = reader.rows(
        f"SELECT TraceId FROM genai_runs WHERE {where} AND {also} {sort} {_page(limit, offset)}", values
    )
    ids = [row["TraceId"] for row in found]
    sql = f"SELECT {RUN_COLUMNS} FROM genai_runs WHERE TraceId IN {{ids:Array(String)}} {sort}"
    return [row for at in range(0, len(ids), 1000) for row in reader.rows(sql, {"ids": ids[at : at + 1000]})]


def review_queue(reader: Reader, wanted: RunFilter, limit: int = 50, offset: int = 0) -> Rows:
    """Runs with a failing score, until someone gives them a `review` score."""
    return runs(reader, wanted, "newest", limit, offset, "HasFailingScore AND NOT mapContains(Scores, 'review')")


def conversations(reader: Reader, wanted: RunFilter, limit: int = 50, offset: int = 0) -> Rows:
    where, values = wanted.where()
    source = f"FROM genai_runs WHERE {where} AND ConversationId != ''"
    order = "GROUP BY ConversationId ORDER BY max(Timestamp) DESC, ConversationId"
    # The newest runs usually fill the page, which spares grouping every conversation there is.
    recent = f"FROM (SELECT ConversationId, Timestamp {source} ORDER BY Timestamp DESC LIMIT {20 * (limit + offset):d})"
    for candidates in (recent, source):
        found = reader.rows(f"SELECT ConversationId {candidates} {order} {_page(limit, offset)}", values)
        if len(found) == limit:
            break
    return reader.rows(
        f"""SELECT ConversationId AS conversation_id, formatDateTime(max(Timestamp), '%FT%TZ') AS time,
            any(ServiceName) AS service, count() AS runs, countIf({FAILED}) AS failed,
            sum(InputTokens + ifNull(OutputTokens, 0)) AS tokens,
            if(sum(UnpricedCalls) > 0, NULL, sum(CostUsd)) AS cost_usd
        {source} AND ConversationId IN {{ids:Array(String)}} {order}""",
        values | {"ids": [row["ConversationId"] for row in found]},
    )


def choices(reader: Reader) -> dict[str, list[str]]:
    """Values to suggest for the filters. A sample of the runs is enough for that."""
    columns = {
        "service": "[ServiceName]",
        "version": "[Version]",
        "cohort": "[Cohort]",
        "model": "Models",
        "tool": "Tools.Name",
        "reason": "[KeepReason]",
    }
    lists = ", ".join(f"arraySort(groupUniqArrayArray(100)({column})) AS {name}" for name, column in columns.items())
    (row,) = reader.rows(f"SELECT {lists} FROM (SELECT * FROM spansieve_runs LIMIT 20000)", {})
    return {
        name: [value for value in values if value] + ["dropped"] * (name == "reason") for name, values in row.items()
    }
