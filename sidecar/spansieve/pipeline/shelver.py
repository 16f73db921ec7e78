"""Moves to the shelf what would otherwise hold room in the spool: a backend's backlog, and what was set aside."""

import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from itertools import groupby

from spansieve.base.chunks import in_chunks
from spansieve.pipeline.feeder import Feeder
from spansieve.pipeline.health import Progress
from spansieve.sinks.otlp.forwarder import Forwarder
from spansieve.spool.database import IN_LIST, Database, listed
from spansieve.spool.parcels import COLUMNS, Parcel
from spansieve.spool.shelf import ASIDE, MAX_PARCELS, Shelf

_TICK = 0.5
_BACKOFF = 5.0
# A backend is behind when its last write failed, or its work has waited this long.
_BEHIND_SECONDS = 5.0
_PUT_BYTES = 16 << 20


class Shelver:
    def __init__(self, database: Database, shelf: Shelf, backends: Sequence[tuple[Forwarder, Feeder]]) -> None:
        self.lock = threading.Lock()
        self._progress = Progress("the shelf")
        self._database = database
        self._shelf = shelf
        self._backends = backends

    def run(self, stop: threading.Event) -> None:
        pause = _TICK
        while not stop.wait(pause):
            pause = _BACKOFF
            with suppress(Exception):  # it is logged, and the spool keeps everything meanwhile
                pause = 0 if self.step() else _TICK

    def step(self) -> bool:
        """Returns whether more is waiting."""
        with self.lock, self._progress.attempt():
            return any([self._move_refused(), *(self._move_backlog(*backend) for backend in self._backends)])

    def settle(self) -> None:
        """Until all that is set aside now is on the shelf."""
        with self.lock:
            while self._move_refused():
                pass

    def _move_backlog(self, forwarder: Forwarder, feeder: Feeder) -> bool:
        due_before = float("inf") if feeder.progress.problem else time.time() - _BEHIND_SECONDS
        with feeder.outbox.take(due_before, _PUT_BYTES) as batch:
            if batch is None:
                return False
            for parcels in in_chunks(((parcel, len(parcel.data)) for parcel in forwarder.pack(batch)), _PUT_BYTES):
                self._shelf.put(forwarder.name, parcels)
        feeder.count_refused(batch.refused)
        return batch.is_full

    def _move_refused(self) -> bool:
        sizes = self._database.rows("SELECT rowid, length(data) FROM refused ORDER BY rowid LIMIT ?", MAX_PARCELS)
        numbers = next(in_chunks(sizes, _PUT_BYTES), [])
        sql = f"SELECT sink, rowid, {COLUMNS} FROM refused WHERE rowid IN {IN_LIST} ORDER BY 1, 2"
        for sink, found in groupby(self._database.rows(sql, listed(numbers)), lambda row: row[0]):
            rows = list(found)
            self._shelf.put(ASIDE + sink, [Parcel._make(row[2:]) for row in rows])
            self._database.rows(f"DELETE FROM refused WHERE rowid IN {IN_LIST}", listed(row[1] for row in rows))
        return len(numbers) < len(sizes) or len(sizes) == MAX_PARCELS
