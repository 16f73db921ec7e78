"""The shelf as a table in ClickHouse. Where each queue starts and ends is kept in the spool."""

import logging
import uuid
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from spansieve.base.chunks import in_chunks
from spansieve.base.errors import UnavailableError, UserError
from spansieve.sinks.clickhouse.store import Store
from spansieve.spool.database import Database
from spansieve.spool.parcels import Parcel
from spansieve.spool.shelf import MAX_PARCELS, Stock

log = logging.getLogger(__name__)

TABLE = "spansieve_shelf"
_COLUMNS = "unhex(Key) AS key, Form, Data, toUnixTimestamp(ReceivedAt), Records, Cause"
_AS_BYTES: dict[str, Any] = {"key": "bytes", "Data": "bytes"}


class _Queue(NamedTuple):
    id: str
    first: int
    last: int
    # When the content of its first parcel arrived, as far as is known.
    at: float | None

    def where(self, end: int) -> str:
        return f"Queue = '{self.id}' AND Number BETWEEN {self.first} AND {min(end, self.last)}"


class StoreShelf:
    """After a kill, a number can be given out twice. Both of its parcels are then read."""

    def __init__(self, store: Store, database: Database) -> None:
        self._store = store
        self._database = database
        self._table = store.schema.table(TABLE)

    def _queue(self, name: str) -> _Queue:
        found = self._database.rows("SELECT id, first, last, at FROM queues WHERE name = ?", name)
        return _Queue._make(found[0]) if found else _Queue(uuid.uuid4().hex, 1, 0, None)

    def put(self, queue: str, parcels: Sequence[Parcel]) -> None:
        known = self._queue(queue)
        self._database.rows("INSERT OR IGNORE INTO queues VALUES (?, ?, ?, ?, ?)", queue, *known)
        rows = [
            {
                **{"Queue": known.id, "Number": number, "Key": key.hex(), "Form": form, "Data": data},
                **{"Bytes": len(data), "ReceivedAt": int(at), "Records": records, "Cause": cause},
            }
            for number, (key, form, data, at, records, cause) in enumerate(parcels, known.last + 1)
        ]
        self._store.insert(TABLE, rows)
        sql = "UPDATE queues SET at = iif(first > last, ?, at), last = ? WHERE name = ?"
        self._database.rows(sql, parcels[0].at, known.last + len(rows), queue)

    def end(self, queue: str) -> int:
        known = self._queue(queue)
        return known.last if known.first <= known.last else 0

    def peek(self, queue: str, max_bytes: int, end: int) -> tuple[int, list[Parcel]]:
        known = self._queue(queue)
        with self._store.client() as client:
            sql = (
                f"SELECT Number, Bytes FROM {self._table} WHERE {known.where(end)} ORDER BY Number LIMIT {MAX_PARCELS}"
            )
            end = next(in_chunks(map(tuple, client.query(sql).result_rows), max_bytes), [end])[-1]
            sql = f"SELECT {_COLUMNS} FROM {self._table} WHERE {known.where(end)} ORDER BY Number"
            parcels = list(map(Parcel._make, client.query(sql, column_formats=_AS_BYTES).result_rows))
        if parcels:
            self._database.rows("UPDATE queues SET at = ? WHERE name = ?", parcels[0].at, queue)
        return end, parcels

    def remove(self, queue: str, end: int) -> None:
        """The rows go when the queue is empty, or else with the content's retention."""
        self._database.rows("UPDATE queues SET first = max(first, ?) WHERE name = ?", end + 1, queue)
        if not self.end(queue):
            try:
                with self._store.client() as client:
                    done = f"Queue = '{self._queue(queue).id}' AND Number <= {end}"
                    client.command(self._store.schema.alter(TABLE, f"DELETE WHERE {done}"))
            except (UnavailableError, UserError) as error:
                log.warning("what waited in ClickHouse for %s stays there until its retention ends: %s", queue, error)

    def oldest(self, queue: str) -> float | None:
        known = self._queue(queue)
        return known.at if known.first <= known.last else None

    def stock(self) -> list[Stock]:
        stock: list[Stock] = []
        with self._store.client() as client:
            for (name,) in self._database.rows("SELECT name FROM queues WHERE first <= last ORDER BY name"):
                where = (known := self._queue(name)).where(known.last)
                sql = f"SELECT Cause, sum(Records), toUnixTimestamp(min(ReceivedAt)) FROM {self._table} WHERE {where}"
                stock += (Stock(name, *row) for row in client.query(f"{sql} GROUP BY Cause").result_rows)
        return stock

    def parcels(self) -> Iterator[Parcel]:
        """Those of every replica."""
        sql = f"SELECT {_COLUMNS} FROM {self._table}"
        with (
            self._store.patient_client() as client,
            client.query_rows_stream(sql, settings={"max_block_size": 64}, column_formats=_AS_BYTES) as rows,
        ):
            yield from map(Parcel._make, rows)
