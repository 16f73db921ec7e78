"""One sink's queue of work in the spool."""

import json
import uuid
from dataclasses import dataclass
from typing import Any

from spansieve.coalesce.loose import dumps
from spansieve.runs.facts import Fact
from spansieve.spool.database import Database
from spansieve.spool.pieces import Group, body_size, unpack_body
from spansieve.spool.spool import IN_LIST, HeldTrace, Spool, release_bodies

_MAX_JOBS = 2000

# What a sink will never accept: its trace id, the cause, and the data.
Refused = list[tuple[bytes, str, Any]]


@dataclass(slots=True)
class Delivery:
    """The records of one piece that the sink has not had, and their facts in the same order."""

    trace: HeldTrace
    arrived: float
    groups: list[Group]
    facts: list[Fact]


@dataclass(slots=True)
class Batch:
    ids: list[int]
    traces: dict[int, HeldTrace]
    deliveries: list[Delivery]
    # The traces whose rows without content are to be written.
    runs: list[HeldTrace]
    # Names this attempt, and the earlier ones whose outcome is unknown.
    attempt: str
    earlier_attempts: set[str]
    is_full: bool


class Outbox:
    def __init__(self, database: Database, spool: Spool, sink: str, max_bytes: int) -> None:
        self._database = database
        self._spool = spool
        self._sink = sink
        self._max_bytes = max_bytes

    def take(self) -> Batch | None:
        """The oldest jobs, recorded as attempted before anything is sent."""
        jobs = self._database.rows(
            "SELECT id, trace, piece, skip, attempt FROM outbox WHERE sink = ? ORDER BY due LIMIT ?",
            self._sink,
            _MAX_JOBS,
        )
        bodies, size = {}, 0
        for place, (_, _, piece, _, _) in enumerate(jobs):
            for arrived, data in self._database.rows("SELECT arrived, data FROM bodies WHERE piece = ?", piece):
                bodies[piece] = arrived, data
                size += body_size(data)
            if size >= self._max_bytes:
                del jobs[place + 1 :]
                break
        if not jobs:
            return None
        earlier = {job[4] for job in jobs if job[4]}
        # Keeping the name lets a server that is still running the earlier attempt refuse this one.
        attempt = min(earlier, default=uuid.uuid4().hex)
        ids = [job[0] for job in jobs]
        with self._database.transaction() as db:
            db.execute(
                f"UPDATE outbox SET attempt = ? WHERE attempt IS NULL AND id IN {IN_LIST}",
                (attempt, json.dumps(ids)),
            )
        traces = self._spool.load(list({job[1]: None for job in jobs}), decided_only=True)
        facts = {piece.id: piece.facts for trace in traces.values() for piece in trace.pieces}
        deliveries = []
        for _, trace, piece, skipped, _ in jobs:
            if piece in bodies and piece in facts:
                skip = frozenset(json.loads(skipped or "[]"))
                fresh = [fact for place, fact in enumerate(facts[piece]) if place not in skip]
                arrived, data = bodies[piece]
                deliveries.append(Delivery(traces[trace], arrived, unpack_body(data, skip), fresh))
        runs = {job[1]: traces[job[1]] for job in jobs if job[2] is None and job[1] in traces}
        return Batch(
            ids,
            traces,
            deliveries,
            list(runs.values()),
            attempt,
            earlier,
            size >= self._max_bytes or len(jobs) == _MAX_JOBS,
        )

    def finish(self, batch: Batch, refused: Refused, now: float) -> None:
        with self._database.transaction() as db:
            db.execute(f"DELETE FROM outbox WHERE id IN {IN_LIST}", (json.dumps(batch.ids),))
            rows = ((self._sink, key, now, cause, dumps(data)) for key, cause, data in refused)
            db.executemany("INSERT INTO refused VALUES (?, ?, ?, ?, ?)", rows)
            release_bodies(db, list(batch.traces))

    def oldest(self) -> float | None:
        oldest: float | None = self._database.value("SELECT min(due) FROM outbox WHERE sink = ?", self._sink)
        return oldest

    def last_id(self) -> int:
        return self._database.value("SELECT max(id) FROM outbox WHERE sink = ?", self._sink) or 0

    def holds_up_to(self, job: int) -> bool:
        return bool(self._database.value("SELECT 1 FROM outbox WHERE id <= ? AND +sink = ? LIMIT 1", job, self._sink))
