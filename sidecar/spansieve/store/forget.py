"""Finding a subject in ClickHouse, and erasing traces from it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from clickhouse_connect.driver import Client

from spansieve.erasure import ID_PLACES, Subject
from spansieve.store.schema import CONTENT_TABLES, METRICS_TABLES, Schema
from spansieve.store.writer import quoted

_IDS_PER_STATEMENT = 2000
# A log record or a score can be without a trace, and is then erased by its own id.
_OWN_ID = {"otel_logs": "RecordId", "spansieve_scores": "ScoreId"}


def _maps(*columns: str) -> str:
    joined = "arrayStringConcat(arrayConcat(mapKeys(m), mapValues(m)), '\\0')"
    return f"arrayStringConcat(arrayMap(m -> {joined}, arrayConcat({', '.join(columns)})), '\\0')"


_TEXT = {
    "otel_traces": "SpanName, StatusMessage, TraceState, arrayStringConcat(Events.Name, ' '), "
    + _maps("[SpanAttributes, ResourceAttributes, ScopeAttributes]", "Events.Attributes", "Links.Attributes"),
    "otel_logs": "Body, EventName, " + _maps("[LogAttributes, ResourceAttributes, ScopeAttributes]"),
    "spansieve_scores": "Explanation, Label",
    "spansieve_steps": "SpanName, ConversationId, UserId",
    "spansieve_runs": "Name",
}


@dataclass
class Found:
    traces: set[str] = field(default_factory=set)
    untraced: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))


def _places(subject: Subject) -> Iterator[tuple[str, str]]:
    if subject.kind == "value":
        yield from ((table, f"concatWithSeparator('\\0', {columns})") for table, columns in _TEXT.items())
        return
    column, _, keys = ID_PLACES[subject.kind]
    yield "spansieve_steps", column
    for key in keys:
        yield "otel_traces", f"SpanAttributes['{key}']"
        yield "otel_logs", f"LogAttributes['{key}']"


def find(client: Client, database: str, subject: Subject, found: Found) -> None:
    """The rows come to the subject and not the other way, since a server would log a raw value in a query."""
    if subject.kind == "trace":
        tables = (f"SELECT TraceId FROM `{database}`.{table}" for table in _TEXT)
        sql = f"SELECT 1 FROM ({' UNION ALL '.join(tables)}) WHERE TraceId = {{id:String}} LIMIT 1"
        found.traces |= {subject.raw} if client.query(sql, {"id": subject.raw}).result_rows else set()
        return
    matches = subject.is_in if subject.kind == "value" else subject.is_id
    for table, text in _places(subject):
        sql = f"SELECT TraceId, {_OWN_ID.get(table, 'TraceId')} AS id, {text} AS text"
        sql += f" FROM `{database}`.{table} WHERE text != ''"
        with client.query_rows_stream(sql, settings={"max_block_size": 1024}) as rows:
            for trace_id, own_id, value in rows:
                if matches(value):
                    (found.traces if trace_id else found.untraced[table]).add(trace_id or own_id)


def erase(client: Client, schema: Schema, found: Found) -> None:
    """Rewrites the parts, where a lightweight delete would only hide the rows."""
    # The steps go last, because they are how a second run finds a user's traces again.
    tables = sorted((*CONTENT_TABLES, *METRICS_TABLES), key=lambda table: table == "spansieve_steps")
    targets = [(table, _OWN_ID[table], ids) for table, ids in found.untraced.items()]
    for table, column, ids in [*targets, *((table, "TraceId", found.traces) for table in tables)]:
        listed = sorted(ids)
        for at in range(0, len(listed), _IDS_PER_STATEMENT):
            condition = f"{column} IN {quoted(listed[at : at + _IDS_PER_STATEMENT])}"
            client.command(schema.alter(table, f"DELETE WHERE {condition}"), settings={"mutations_sync": 2})
