"""Finding subjects in ClickHouse. The rows come to the subjects, since a server would log a raw value in a query."""

from collections.abc import Iterator, Sequence

from clickhouse_connect.driver import Client

from spansieve.erasure.subjects import ID_PLACES, Kind, Search
from spansieve.sinks.clickhouse.inserts import quoted
from spansieve.sinks.clickhouse.schema import Schema
from spansieve.spool.pieces import LOG_RECORD, SCORE, response_key

IDS_PER_STATEMENT = 2000
# A log record or a score can be without a trace, and is then known by its own id.
OWN_IDS = {"otel_logs": ("RecordId", LOG_RECORD), "spansieve_scores": ("ScoreId", SCORE)}


def _maps(*columns: str) -> str:
    joined = "arrayStringConcat(arrayConcat(mapKeys(m), mapValues(m)), '\\0')"
    return f"arrayStringConcat(arrayMap(m -> {joined}, arrayConcat({', '.join(columns)})), '\\0')"


_TEXT = {
    "otel_traces": "SpanName, StatusMessage, TraceState, ScopeName, arrayStringConcat(Events.Name, '\\0'), "
    + _maps("[SpanAttributes, ResourceAttributes, ScopeAttributes]", "Events.Attributes", "Links.Attributes"),
    "otel_logs": "Body, EventName, ScopeName, " + _maps("[LogAttributes, ResourceAttributes, ScopeAttributes]"),
    "spansieve_scores": "Name, Explanation, Label, ConversationId",
    "spansieve_steps": "SpanName, ConversationId, UserId",
    # Only the ledger's strings: its numbers are times and sizes.
    "spansieve_runs": "Name, arrayStringConcat(extractAll(Ledger, '\"((?:[^\"\\\\\\\\]|\\\\\\\\.)*)\"'), '\\0')",
    "spansieve_ledgers": "'', arrayStringConcat(extractAll(Facts, '\"((?:[^\"\\\\\\\\]|\\\\\\\\.)*)\"'), '\\0')",
}


def _places() -> Iterator[tuple[Kind, str, str]]:
    yield from (("value", table, f"concatWithSeparator('\\0', {columns})") for table, columns in _TEXT.items())
    yield "conversation", "spansieve_scores", "ConversationId"
    for kind, (column, _, keys) in ID_PLACES.items():
        yield kind, "spansieve_steps", column
        for key in keys:
            yield kind, "otel_traces", f"SpanAttributes['{key}']"
            yield kind, "otel_logs", f"LogAttributes['{key}']"


def find(client: Client, schema: Schema, search: Search) -> Iterator[bytes]:
    for kind, table, text in (place for place in _places() if search.wants(place[0])):
        column, prefix = OWN_IDS.get(table, ("TraceId", b""))
        sql = f"SELECT TraceId, {column} AS id, {text} AS text FROM {schema.table(table)} WHERE text != ''"
        with client.query_rows_stream(sql, settings={"max_block_size": 1024}) as rows:
            for trace_id, own_id, value in rows:
                if search.in_text(value) if kind == "value" else search.is_id(kind, value):
                    yield bytes.fromhex(trace_id) or prefix + bytes.fromhex(own_id)


def _of_traces(client: Client, sql: str, traces: Sequence[bytes]) -> Iterator[str]:
    for at in range(0, len(traces), IDS_PER_STATEMENT):
        ids = quoted(trace.hex() for trace in traces[at : at + IDS_PER_STATEMENT])
        yield from (value for (value,) in client.query(f"{sql} WHERE TraceId IN {ids}").result_rows if value)


def stored_traces(client: Client, schema: Schema, traces: Sequence[bytes]) -> Iterator[bytes]:
    for table in _TEXT:
        yield from map(bytes.fromhex, _of_traces(client, f"SELECT DISTINCT TraceId FROM {schema.table(table)}", traces))


def aliases(client: Client, schema: Schema, traces: Sequence[bytes]) -> Iterator[bytes]:
    """The keys by which a late score would address these traces."""
    return map(
        response_key, _of_traces(client, f"SELECT DISTINCT ResponseId FROM {schema.table('spansieve_steps')}", traces)
    )
