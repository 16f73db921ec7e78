"""Takes rows out of ClickHouse and off its disk, and checks that they are gone.

No statement waits for the server's work. Each is handed in and then watched, so no timeout on the way can cut it short.
"""

import threading
import time
from collections.abc import Callable, Iterator, Sequence, Set
from contextlib import contextmanager, suppress
from typing import Any

from spansieve.base.errors import UnavailableError, UserError
from spansieve.erasure.in_store import IDS_PER_STATEMENT, OWN_IDS
from spansieve.sinks.clickhouse import shelf
from spansieve.sinks.clickhouse.inserts import quoted
from spansieve.sinks.clickhouse.schema import CONTENT_TABLES, METRICS_TABLES, OLD_PARTS_SECONDS
from spansieve.sinks.clickhouse.store import Store
from spansieve.spool.pieces import is_trace_id

_TABLES = (*CONTENT_TABLES, *METRICS_TABLES)
_ROUNDS = 3
# How long ClickHouse may be away, or a mutation may keep failing.
_PATIENCE_SECONDS = 60
# By default it keeps a replaced part for 8 minutes, and looks for such parts at least every 5.
_OLD_PARTS_PATIENCE = 15 * 60


class Purge:
    """Raises UnavailableError or UserError, with the cause, if anything may be left."""

    def __init__(self, store: Store, stopping: threading.Event) -> None:
        self._store = store
        self._schema = store.schema
        self._stopping = stopping

    def run(self, keys: Set[bytes]) -> None:
        # A span that was replaced by its failed copy is only hidden, and no other mutation sees it.
        self._submit(self._schema.alter("otel_traces", "APPLY DELETED MASK"))
        left = list(_conditions(keys))
        for attempt in range(_ROUNDS + 1):
            self._await_mutations()
            left = [
                (t, where)
                for t, where in left
                if self._ask(f"SELECT 1 FROM {self._everywhere(t)} WHERE {where} LIMIT 1")
            ]
            if not left:
                return self._await_old_parts()
            for table, where in left if attempt < _ROUNDS else ():
                self._submit(self._schema.alter(table, f"DELETE WHERE {where}"))
        raise UnavailableError(f"ClickHouse still has rows in {left[0][0]}")

    def _await_mutations(self) -> None:
        failing_since = None
        sql = f"SELECT table, latest_fail_reason != '' FROM {self._system('mutations')} AND NOT is_done"
        while unfinished := self._ask(sql):
            failing = [table for table, has_failed in unfinished if has_failed]
            failing_since = (failing_since or time.monotonic()) if failing else None
            if failing_since and time.monotonic() - failing_since > _PATIENCE_SECONDS:
                raise UnavailableError(f"ClickHouse cannot rewrite {failing[0]}: see its system.mutations")
            self._pause()

    def _await_old_parts(self) -> None:
        """The parts that a mutation or a merge replaced stay on disk for a while."""
        for table in _TABLES:
            self._try(f"SYSTEM WAIT LOADING PARTS {self._schema.table(table)}")
        sql = f"SELECT table, name FROM {self._system('parts')} AND NOT active"
        old = set(map(tuple, self._ask(sql)))
        deadline = time.monotonic() + _OLD_PARTS_PATIENCE
        with self._hurried({table for table, _ in old}) as nudge:
            while old := old & set(map(tuple, self._ask(sql))):
                if time.monotonic() > deadline:
                    raise UnavailableError(
                        f"ClickHouse keeps old parts of {min(old)[0]} on disk: see old_parts_lifetime"
                    )
                nudge()
                self._pause()
        if detached := self._ask(f"SELECT table FROM {self._system('detached_parts')} LIMIT 1"):
            raise UserError(f"{detached[0][0]} has detached parts, which cannot be searched: attach or drop them")

    @contextmanager
    def _hurried(self, tables: Set[str]) -> Iterator[Callable[[], None]]:
        """Where we may, old parts are let go at once. Otherwise it only takes longer."""
        with self._store.client() as client:
            ours = tables if self._schema.is_ours(client) else ()

        def keep_for(seconds: int) -> None:
            for table in ours:
                self._try(self._schema.alter(table, f"MODIFY SETTING old_parts_lifetime = {seconds}"))

        def nudge() -> None:
            for table in tables:
                self._try(f"SYSTEM START CLEANUP {self._schema.table(table)}")

        keep_for(0)
        try:
            yield nudge
        finally:
            keep_for(OLD_PARTS_SECONDS)

    def _everywhere(self, table: str, database: str = "") -> str:
        name, cluster = f"{database}.{table}" if database else self._schema.table(table), self._store.config.cluster
        return f"clusterAllReplicas('{cluster}', {name})" if cluster else name

    def _system(self, table: str) -> str:
        database = self._store.config.database
        return f"{self._everywhere(table, 'system')} WHERE database = '{database}' AND table IN {quoted(_TABLES)}"

    def _ask(self, sql: str) -> Sequence[Sequence[Any]]:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while True:
            try:
                with self._store.patient_client() as client:
                    return client.query(sql).result_rows
            except UnavailableError:
                if time.monotonic() > deadline:
                    raise
                self._pause()

    def _submit(self, statement: str) -> None:
        """Without an answer it may have arrived all the same, which the next look will show."""
        with suppress(UnavailableError), self._store.patient_client() as client:
            client.command(statement)

    def _try(self, statement: str) -> None:
        with suppress(UserError):
            self._submit(statement)

    def _pause(self) -> None:
        if self._stopping.wait(1 if self._store.config.url else 0.1):
            raise UnavailableError("the sidecar is stopping")


def _conditions(keys: Set[bytes]) -> Iterator[tuple[str, str]]:
    traces = sorted(key.hex() for key in keys if is_trace_id(key))
    targets = [(table, "TraceId", traces) for table in _TABLES if table != shelf.TABLE]
    targets.append((shelf.TABLE, "Key", sorted(key.hex() for key in keys)))
    for table, (column, prefix) in OWN_IDS.items():
        targets.append(
            (table, column, sorted(k[1:].hex() for k in keys if not is_trace_id(k) and k.startswith(prefix)))
        )
    for table, column, ids in targets:
        for at in range(0, len(ids), IDS_PER_STATEMENT):
            yield table, f"{column} IN {quoted(ids[at : at + IDS_PER_STATEMENT])}"
