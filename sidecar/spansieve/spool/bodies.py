"""The bodies of the pieces in the spool: writing, reading back, and setting aside one that is damaged."""

import logging
import sqlite3
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache

from spansieve.spool.database import IN_LIST, Database, listed
from spansieve.spool.parcels import DAMAGED, SPOOL, Parcel, set_aside
from spansieve.spool.pieces import DAMAGE, Group, Origin, Piece, unpack_body

log = logging.getLogger(__name__)


class Bodies:
    def __init__(self, database: Database, on_damage: Callable[[int], None]) -> None:
        self._database = database
        self._on_damage = on_damage

    @staticmethod
    def share(db: sqlite3.Connection, shared: Mapping[bytes, Origin], pieces: Iterable[Piece]) -> None:
        used = {digest for piece in pieces for digest in piece.shared}
        db.executemany("INSERT OR IGNORE INTO shared VALUES (?, ?, ?)", ((digest, *shared[digest]) for digest in used))

    @staticmethod
    def add(db: sqlite3.Connection, number: int, piece: Piece, now: float) -> None:
        db.execute("INSERT INTO bodies VALUES (?, ?, ?)", (number, now, piece.body))
        if piece.shared:
            db.executemany("INSERT INTO sharers VALUES (?, ?)", ((number, digest) for digest in piece.shared))

    def read(self, piece: int) -> tuple[float, list[Group]]:
        """When it arrived, and its records. It has none once it has left the spool or is set aside."""
        for arrived, body in self._database.rows("SELECT arrived, data FROM bodies WHERE piece = ?", piece):
            try:
                return arrived, unpack_body(body, lru_cache(None)(self._shared))
            except DAMAGE:
                self.give_up(piece)
        return 0, []

    def _shared(self, digest: bytes) -> Origin:
        ((data, url),) = self._database.rows("SELECT data, url FROM shared WHERE digest = ?", digest)
        return data, url

    def give_up(self, piece: int) -> None:
        with self._database.transaction() as db:
            found = db.execute(
                "SELECT key, data, bodies.arrived, count FROM bodies JOIN pieces ON pieces.id = piece"
                " JOIN traces ON traces.id = trace WHERE piece = ?",
                (piece,),
            ).fetchall()
            set_aside(db, SPOOL, (Parcel(key, DAMAGED, data, at, n, "damaged on disk") for key, data, at, n in found))
            db.execute("DELETE FROM bodies WHERE piece = ?", (piece,))
        for *_, count in found:
            log.error("%d records are damaged in the spool, and now set aside. Check the disk", count)
            self._on_damage(count)

    @staticmethod
    def release(db: sqlite3.Connection, pieces: Iterable[int]) -> None:
        """A kept piece's body goes when the last sink has it."""
        db.execute(
            f"DELETE FROM bodies WHERE piece IN (SELECT id FROM pieces WHERE id IN {IN_LIST}"
            " AND NOT EXISTS (SELECT 1 FROM outbox WHERE trace = pieces.trace AND piece = pieces.id))",
            (listed(pieces),),
        )
