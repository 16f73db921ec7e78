"""The spool's SQLite file: its format, migrations and transactions."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from spansieve.errors import UserError

# Each script takes the format one version up. A released script never changes.
MIGRATIONS = (
    """
    CREATE TABLE traces (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        key BLOB NOT NULL UNIQUE,
        arrived REAL NOT NULL,
        deadline REAL NOT NULL,  -- the latest time for the next decision
        due REAL,                -- NULL while nothing new waits for one
        settled REAL,            -- the last decision. NULL before the first, and once the pieces are gone
        verdict BLOB,
        forgotten INTEGER NOT NULL DEFAULT 0  -- pieces have left the spool
    );
    CREATE INDEX traces_due ON traces (due) WHERE due IS NOT NULL;
    CREATE INDEX traces_settled ON traces (settled) WHERE settled IS NOT NULL;

    CREATE TABLE pieces (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        trace INTEGER NOT NULL,
        state INTEGER NOT NULL,  -- 0 new, 1 dropped for now, 2 given to the sinks
        count INTEGER NOT NULL,
        facts BLOB NOT NULL
    );
    CREATE INDEX pieces_trace ON pieces (trace);
    -- Apart from its piece, so that a change of state does not rewrite it.
    CREATE TABLE bodies (piece INTEGER PRIMARY KEY, arrived REAL NOT NULL, data BLOB NOT NULL);

    CREATE TABLE aliases (alias BLOB PRIMARY KEY, trace INTEGER NOT NULL) WITHOUT ROWID;
    CREATE INDEX aliases_trace ON aliases (trace);

    CREATE TABLE outbox (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        sink TEXT NOT NULL,
        due REAL NOT NULL,
        trace INTEGER NOT NULL,
        piece INTEGER,           -- NULL: the run's rows without content
        skip BLOB,               -- the places of records that are repeats
        attempt TEXT             -- set before sending: the sink may have it already
    );
    CREATE INDEX outbox_due ON outbox (sink, due);
    CREATE INDEX outbox_trace ON outbox (trace);

    CREATE TABLE refused (
        sink TEXT NOT NULL, key BLOB NOT NULL, at REAL NOT NULL, cause TEXT NOT NULL, data TEXT NOT NULL
    );
    """,
)


class Database:
    """One connection, shared by the threads of the process that owns the data directory."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = threading.RLock()
        try:
            self._db = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
            self._db.executescript(
                "PRAGMA page_size = 8192; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
                "PRAGMA cache_size = -32768; PRAGMA journal_size_limit = 67108864; PRAGMA temp_store = MEMORY;"
                "PRAGMA secure_delete = ON;"
            )
            version = self.value("PRAGMA user_version")
            if version > len(MIGRATIONS):
                raise UserError(f"{path} was written by a newer spansieve (format {version}): upgrade")
            for number, script in enumerate(MIGRATIONS[version:], version + 1):
                self._db.executescript(f"BEGIN; {script}; PRAGMA user_version = {number}; COMMIT")
        except sqlite3.Error as error:
            raise UserError(f"cannot open the spool {path}: {error}") from None

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """What it wrote has been fsynced when it ends."""
        with self._lock:
            self._db.execute("BEGIN")
            try:
                yield self._db
                self._db.execute("COMMIT")
            finally:
                if self._db.in_transaction:
                    self._db.execute("ROLLBACK")

    def rows(self, sql: str, *parameters: object) -> list[Any]:
        with self._lock:
            return self._db.execute(sql, parameters).fetchall()

    def value(self, sql: str, *parameters: object) -> Any:
        return next((row[0] for row in self.rows(sql, *parameters)), None)

    def used_and_free_bytes(self) -> tuple[int, int]:
        pages, free, size = (self.value(f"PRAGMA {name}") for name in ("page_count", "freelist_count", "page_size"))
        return (pages - free) * size, free * size

    def close(self) -> None:
        with self._lock:
            self._db.close()
