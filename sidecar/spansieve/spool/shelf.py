"""The shelf holds queues of parcels outside the spool's budget: a backend's backlog, and what was set aside."""

import shutil
from collections.abc import Iterator, Sequence, Set
from pathlib import Path
from typing import NamedTuple, Protocol

from spansieve.base.chunks import in_chunks
from spansieve.base.errors import UnavailableError
from spansieve.spool.database import Database
from spansieve.spool.parcels import COLUMNS, Parcel

MAX_PARCELS = 2000
ASIDE = "aside/"

_MIGRATIONS = (
    """
    CREATE TABLE parcels (
        id INTEGER PRIMARY KEY AUTOINCREMENT, queue TEXT NOT NULL, key BLOB NOT NULL, form TEXT NOT NULL,
        at REAL NOT NULL, records INTEGER NOT NULL, cause TEXT NOT NULL, data BLOB NOT NULL
    );
    CREATE INDEX parcels_queue ON parcels (queue, id);
    CREATE INDEX parcels_at ON parcels (at);
    """,
)
# Left free for the spool, which comes first.
_DISK_RESERVE = 1 << 30


class Stock(NamedTuple):
    queue: str
    cause: str
    records: int
    oldest: float


class Shelf(Protocol):
    """Numbers rise within a queue. Whatever needs the shelf's own storage can raise UnavailableError."""

    def put(self, queue: str, parcels: Sequence[Parcel]) -> None: ...

    def end(self, queue: str) -> int:
        """The number of its last parcel, or 0 if it is empty."""

    def peek(self, queue: str, max_bytes: int, end: int) -> tuple[int, list[Parcel]]:
        """Its first parcels, up to `end` at most, after the number up to which they reach."""

    def remove(self, queue: str, end: int) -> None: ...

    def oldest(self, queue: str) -> float | None: ...

    def stock(self) -> list[Stock]: ...

    def parcels(self) -> Iterator[Parcel]:
        """All that it still has on disk."""


class LocalShelf:
    """A file beside the spool, for a sidecar that has no ClickHouse."""

    NAME = "shelf.sqlite"

    def __init__(self, path: Path, max_bytes: int) -> None:
        self._database = Database(path, _MIGRATIONS)
        self._max_bytes = max_bytes

    def put(self, queue: str, parcels: Sequence[Parcel]) -> None:
        used, reusable = self._database.used_and_free_bytes()
        if used > self._max_bytes or shutil.disk_usage(self._database.path.parent).free + reusable < _DISK_RESERVE:
            raise UnavailableError("limits.backlog is reached, or the disk is nearly full")
        with self._database.transaction() as db:
            db.executemany(
                "INSERT INTO parcels (queue, key, form, data, at, records, cause) VALUES (?, ?, ?, ?, ?, ?, ?)",
                ((queue, *parcel) for parcel in parcels),
            )

    def end(self, queue: str) -> int:
        return self._database.value("SELECT max(id) FROM parcels WHERE queue = ?", queue) or 0

    def peek(self, queue: str, max_bytes: int, end: int) -> tuple[int, list[Parcel]]:
        where = "FROM parcels WHERE queue = ? AND id <= ? ORDER BY id"
        sizes = self._database.rows(f"SELECT id, length(data) {where} LIMIT ?", queue, end, MAX_PARCELS)
        end = next(in_chunks(sizes, max_bytes), [end])[-1]
        return end, list(map(Parcel._make, self._database.rows(f"SELECT {COLUMNS} {where}", queue, end)))

    def remove(self, queue: str, end: int) -> None:
        self._database.rows("DELETE FROM parcels WHERE queue = ? AND id <= ?", queue, end)

    def oldest(self, queue: str) -> float | None:
        oldest: float | None = self._database.value("SELECT at FROM parcels WHERE queue = ? ORDER BY id LIMIT 1", queue)
        return oldest

    def stock(self) -> list[Stock]:
        sql = "SELECT queue, cause, sum(records), min(at) FROM parcels GROUP BY 1, 2"
        return list(map(Stock._make, self._database.rows(sql)))

    def parcels(self) -> Iterator[Parcel]:
        return (Parcel(*row) for _, *row in self._database.scan(COLUMNS, "parcels"))

    def erase(self, keys: Set[bytes]) -> None:
        with self._database.transaction() as db:
            numbers = [(number,) for number, key in db.execute("SELECT id, key FROM parcels") if key in keys]
            db.executemany("DELETE FROM parcels WHERE id = ?", numbers)
        self._database.scrub()

    def expire(self, before: float) -> None:
        self._database.rows("DELETE FROM parcels WHERE at < ?", before)

    def close(self) -> None:
        self._database.close()
