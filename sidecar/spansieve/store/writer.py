"""Writes batches from the spool to ClickHouse, so that a plain SELECT sees each thing once.

Steps, runs and scores replace their earlier rows, so writing them again is harmless. Spans and log
records do not, so whenever they may be there already, the table is asked first. A deduplication token
would not do: after a kill at the wrong moment it reports success and stores nothing.
"""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from typing import Any

import msgspec
from clickhouse_connect.driver import Client
from clickhouse_connect.driver.exceptions import DatabaseError, DataError
from clickhouse_connect.driver.insert import InsertContext

from spansieve.runs.facts import distinct
from spansieve.runs.run import Run
from spansieve.sample.verdict import Verdict
from spansieve.spool.outbox import Batch, Refused
from spansieve.spool.pieces import is_trace_id
from spansieve.spool.spool import HeldTrace
from spansieve.store.config import ClickHouseConfig
from spansieve.store.connection import cause
from spansieve.store.content_rows import Row, content_rows, time_range_rows
from spansieve.store.run_rows import Ledger, run_row, score_rows, step_row, unpack_ledger

# Errors that are about a row. Any other may pass, and the batch is tried again.
_BAD_ROW = frozenset(
    "VIOLATED_CONSTRAINT FUNCTION_THROW_IF_VALUE_IS_NON_ZERO TOO_LARGE_STRING_SIZE TOO_LARGE_ARRAY_SIZE "
    "INCORRECT_DATA VALUE_IS_OUT_OF_RANGE_OF_DATA_TYPE ARGUMENT_OUT_OF_BOUND DECIMAL_OVERFLOW "
    "CANNOT_PARSE_TEXT CANNOT_PARSE_NUMBER CANNOT_PARSE_DATETIME CANNOT_INSERT_NULL_IN_ORDINARY_COLUMN".split()
)
_RECORD_ID = {"otel_traces": "SpanId", "otel_logs": "RecordId"}
_IDS_PER_QUERY = 2000


class Writer:
    def __init__(self, client: Client, config: ClickHouseConfig, adopt: Callable[[HeldTrace, Verdict], None]) -> None:
        self._client = client
        self._database = config.database
        # What was written must be seen by the next question, whichever replica gets it.
        self._quorum = {"insert_quorum": "auto", "insert_quorum_parallel": 0} if config.cluster else {}
        if config.url:
            client.set_client_setting("select_sequential_consistency", 1)
        self._adopt = adopt
        self._contexts: dict[str, InsertContext] = {}

    def write(self, batch: Batch) -> Refused:
        """Returns the rows that ClickHouse will not take."""
        now = time.time()
        ledgers = self._recall(batch.runs)
        tables: dict[str, list[Row]] = defaultdict(list)
        verdicts = {trace.id: trace.verdict for trace in batch.traces.values() if trace.verdict}
        for trace in batch.runs:
            ledger, revision = ledgers.get(trace.key, (None, 0))
            verdicts[trace.id] = self._reconcile(trace, verdicts[trace.id], ledger)
            revision = max(revision + 1, time.time_ns())
            _add_run(tables, trace, verdicts[trace.id], ledger, revision, bool(batch.earlier_attempts), now)
        in_doubt: set[str] = set()
        for delivery in batch.deliveries:
            trace = delivery.trace
            ledger = ledgers.get(trace.key, (None, 0))[0]
            for table, row in content_rows(delivery, verdicts[trace.id]):
                tables[table].append(row)
                if (
                    batch.earlier_attempts
                    or trace.forgotten
                    or not is_trace_id(trace.key)
                    or _is_foreign(trace, ledger)
                ):
                    in_doubt.add(row["TraceId"])
        tables["otel_traces_trace_id_ts"] = time_range_rows(tables["otel_traces"])
        for table in _RECORD_ID:
            tables[table] = self._missing(table, tables[table], in_doubt, batch)
        refused: Refused = []
        # The run's row goes last: whoever sees it finds the rest, and its ledger says which steps are written.
        for table in (
            "otel_traces_trace_id_ts",
            *_RECORD_ID,
            "spansieve_scores",
            "spansieve_steps",
            "spansieve_runs",
        ):
            self._insert(table, tables[table], batch.attempt, refused)
        return refused

    def _recall(self, traces: Sequence[HeldTrace]) -> dict[bytes, tuple[Ledger, int]]:
        ids = [trace.key.hex() for trace in traces if is_trace_id(trace.key)]
        if not ids:
            return {}
        found = self._client.query(
            f"SELECT TraceId, Ledger, Revision FROM `{self._database}`.spansieve_runs"
            f" PREWHERE TraceId IN {quoted(ids)} ORDER BY Revision DESC LIMIT 1 BY TraceId",
        )
        return {bytes.fromhex(id_): (unpack_ledger(data), revision) for id_, data, revision in found.result_rows}

    def _reconcile(self, trace: HeldTrace, verdict: Verdict, ledger: Ledger | None) -> Verdict:
        """The store can know more than the spool: from another replica, or from before the spool's memory."""
        if ledger is None:
            return verdict
        known = verdict
        if ledger.verdict.kept and (not verdict.kept or ledger.verdict.partial):
            known = ledger.verdict
        elif verdict.kept and not ledger.verdict.kept:
            held = {fact.id for fact in trace.facts()}
            if any(fact.id not in held for fact in ledger.facts):
                known = msgspec.structs.replace(verdict, partial=True)
        if known != verdict:
            self._adopt(trace, known)
        return known

    def _missing(self, table: str, rows: list[Row], in_doubt: set[str], batch: Batch) -> list[Row]:
        column = _RECORD_ID[table]
        unsure = [row for row in rows if row["TraceId"] in in_doubt]
        if not unsure:
            return rows
        present: set[tuple[str, str]] = set()
        # Under an earlier insert's query id, a server refuses the question until that insert has ended.
        for attempt in batch.earlier_attempts - {batch.attempt}:
            self._client.query("SELECT 1", settings=self._query_id(attempt, table))
        for at in range(0, len(unsure), _IDS_PER_QUERY):
            some = unsure[at : at + _IDS_PER_QUERY]
            # A record without a time of its own got that of its arrival, which differs for a second copy.
            earliest = min(row["Timestamp"] for row in some) - 86_400 * 10**9
            found = self._client.query(
                f"SELECT TraceId, {column} FROM `{self._database}`.{table}"
                f" WHERE TraceId IN {quoted({row['TraceId'] for row in some})}"
                f" AND {column} IN {quoted(row[column] for row in some)}"
                f" AND Timestamp >= fromUnixTimestamp64Nano(toInt64({min(max(earliest, 0), time.time_ns())}))",
                settings=self._query_id(batch.attempt, table),
            )
            present.update(map(tuple, found.result_rows))
        missing = {(row["TraceId"], row[column]): row for row in rows}
        return [row for key, row in missing.items() if key not in present]

    @staticmethod
    def _query_id(attempt: str, table: str) -> dict[str, Any]:
        return {"query_id": f"spansieve-{attempt}-{table}"}

    def _insert(self, table: str, rows: list[Row], attempt: str, refused: Refused) -> None:
        """A refused insert is halved until the rows at fault are alone."""
        if not rows:
            return
        if table not in self._contexts:
            settings = {"insert_deduplicate": 0, "async_insert": 0, "max_partitions_per_insert_block": 0}
            self._contexts[table] = self._client.create_insert_context(
                table, list(rows[0]), self._database, settings=settings | self._quorum
            )
        context = self._contexts[table]
        context.settings |= self._query_id(attempt, table)
        try:
            context.data = [list(row.values()) for row in rows]
            self._client.insert(context=context)
        except DatabaseError as error:
            del self._contexts[table]
            if not isinstance(error, DataError) and cause(error) not in _BAD_ROW:
                raise
            if len(rows) == 1:
                refused.append((bytes.fromhex(rows[0]["TraceId"]), cause(error), {table: rows[0]}))
                return
            self._insert(table, rows[: len(rows) // 2], attempt, refused)
            self._insert(table, rows[len(rows) // 2 :], attempt, refused)


def quoted(hex_ids: Iterable[str]) -> str:
    return "('" + "','".join(hex_ids) + "')"


def _is_foreign(trace: HeldTrace, ledger: Ledger | None) -> bool:
    """Another spool saw this trace first, and may have stored these very records."""
    return ledger is not None and ledger.arrived != trace.arrived


def _add_run(
    tables: dict[str, list[Row]],
    trace: HeldTrace,
    verdict: Verdict,
    ledger: Ledger | None,
    revision: int,
    is_retry: bool,
    now: float,
) -> None:
    before = Run(trace.key, distinct(ledger.facts if ledger else ()))
    run = Run(trace.key, distinct(chain(trace.facts(), before.facts.values())))
    arrived = ledger.arrived if ledger else trace.arrived
    tables["spansieve_scores"] += score_rows(run, [fact for fact in trace.facts() if fact.scores], now)
    if not run.is_genai or not is_trace_id(trace.key):
        return
    written = {} if is_retry else {entry.fact.id: step_row(before, entry, arrived) for entry in before.entries}
    for entry in run.entries:
        if (row := step_row(run, entry, arrived)) != written.get(entry.fact.id):
            tables["spansieve_steps"].append(row | {"Revision": revision})
    tables["spansieve_runs"].append(run_row(run, verdict, arrived) | {"Revision": revision})
