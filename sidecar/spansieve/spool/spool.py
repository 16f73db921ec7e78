"""Traces in the spool: arrival, waiting for a decision, and leaving."""

import json
import shutil
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum

import msgspec

from spansieve.errors import UnavailableError
from spansieve.runs.facts import Fact, unpack
from spansieve.sample.verdict import Verdict
from spansieve.spool.database import Database
from spansieve.spool.pieces import Piece, is_trace_id

ROOT_WAIT = 2.0
# A trace that never falls silent is first decided after this many times `decision_wait`.
MAX_WAITS = 5
# What is remembered of a trace after its pieces are gone may take about a tenth of the budget.
_BYTES_PER_REMEMBERED_TRACE = 4000
_DISK_RESERVE = 256 << 20
_BATCH = 1000
IN_LIST = "(SELECT value FROM json_each(?))"


class State(IntEnum):
    NEW = 0
    DROPPED = 1
    RELEASED = 2


@dataclass(slots=True)
class HeldPiece:
    id: int
    state: int
    count: int
    facts: list[Fact]


@dataclass(slots=True)
class HeldTrace:
    id: int
    key: bytes
    arrived: float
    verdict: Verdict | None
    forgotten: bool
    pieces: list[HeldPiece]

    def facts(self) -> Iterator[Fact]:
        return (fact for piece in self.pieces for fact in piece.facts)


@dataclass(slots=True)
class Decision:
    trace: HeldTrace
    verdict: Verdict
    # Pieces to give to the sinks, each with the places of its repeated records.
    released: list[tuple[int, list[int]]]
    updates_run: bool
    # Late arrivals that are not errors wait this long, so that a huge trace is not recomputed for each.
    pause: float


_pack_verdict = msgspec.msgpack.Encoder().encode
_unpack_verdict = msgspec.msgpack.Decoder(Verdict).decode


class Spool:
    def __init__(
        self,
        database: Database,
        max_bytes: int,
        decision_wait: float,
        on_evict: Callable[[int], None] = lambda count: None,
    ) -> None:
        self._database = database
        self._max_bytes = max_bytes
        self._wait = decision_wait
        self._on_evict = on_evict
        self._removed_sinks: list[str] = []
        self._evicted_at = float("-inf")

    def append(self, pieces: Sequence[Piece], now: float) -> None:
        """Returns once they are on disk. Raises UnavailableError when there is no room."""
        try:
            with self._database.transaction() as db:
                has_room = self._make_room(db, now)
                for piece in pieces if has_room else ():
                    self._append(db, piece, now)
        except sqlite3.OperationalError as error:
            raise UnavailableError(f"the spool cannot be written: {error}") from None
        if not has_room:
            raise UnavailableError("the spool is full of spans that are not yet decided or written")

    def _append(self, db: sqlite3.Connection, piece: Piece, now: float) -> None:
        key = piece.key
        if not is_trace_id(key):
            found = db.execute("SELECT key FROM aliases JOIN traces ON id = trace WHERE alias = ?", (key,)).fetchone()
            key = found[0] if found else key
        limit = 0 if piece.is_urgent else ROOT_WAIT if piece.has_root else MAX_WAITS * self._wait
        (trace,) = db.execute(
            "INSERT INTO traces (key, arrived, deadline, due) VALUES (?1, ?2, ?3, min(?3, ?4))"
            " ON CONFLICT (key) DO UPDATE SET deadline = min(deadline, ?3), due = min(deadline, ?3, ?4) RETURNING id",
            (key, now, now + limit, now + self._wait),
        ).fetchone()
        row = db.execute("INSERT INTO pieces VALUES (NULL, ?, 0, ?, ?)", (trace, piece.count, piece.facts))
        db.execute("INSERT INTO bodies VALUES (?, ?, ?)", (row.lastrowid, now, piece.body))
        for alias in piece.aliases:
            db.execute("INSERT OR REPLACE INTO aliases VALUES (?, ?)", (alias, trace))
            # A score can arrive before the response that it is about.
            early = db.execute("DELETE FROM traces WHERE key = ? AND verdict IS NULL RETURNING id", (alias,)).fetchone()
            if early:
                db.execute("UPDATE pieces SET trace = ? WHERE trace = ?", (trace, early[0]))

    def note_sinks(self, configured: Sequence[str]) -> list[str]:
        """Returns the sinks that have work waiting but are gone from the configuration.

        Their work stays, in case they come back, until the spool is full or the content's retention ends.
        """
        waiting = self._database.rows("SELECT DISTINCT sink FROM outbox")
        self._removed_sinks = [sink for (sink,) in waiting if sink not in configured]
        return self._removed_sinks

    def _abandon(self, db: sqlite3.Connection, before: float) -> int:
        sinks = json.dumps(self._removed_sinks)
        return db.execute(f"DELETE FROM outbox WHERE sink IN {IN_LIST} AND due < ?", (sinks, before)).rowcount

    def hurry(self, keys: Iterable[bytes] | None = None) -> None:
        """Make these traces, or all, due now."""
        sql = "UPDATE traces SET due = 0, deadline = 0 WHERE due IS NOT NULL"
        with self._database.transaction() as db:
            if keys is None:
                db.execute(sql)
            else:
                db.executemany(f"{sql} AND key = ?", ((key,) for key in keys))

    def due(self, now: float) -> list[HeldTrace]:
        ids = self._database.rows("SELECT id FROM traces WHERE due <= ? ORDER BY due LIMIT ?", now, _BATCH)
        return list(self.load([row[0] for row in ids]).values())

    def load(self, ids: list[int], decided_only: bool = False) -> dict[int, HeldTrace]:
        listed = json.dumps(ids)
        with self._database.transaction() as db:
            rows = db.execute(
                f"SELECT id, key, arrived, verdict, forgotten FROM traces WHERE id IN {IN_LIST}", (listed,)
            ).fetchall()
            pieces = db.execute(
                f"SELECT trace, id, state, count, facts FROM pieces WHERE trace IN {IN_LIST}"
                " AND state >= ? ORDER BY trace, id",
                (listed, int(decided_only)),
            ).fetchall()
        traces = {
            id_: HeldTrace(id_, key, arrived, _unpack_verdict(verdict) if verdict else None, bool(forgotten), [])
            for id_, key, arrived, verdict, forgotten in rows
        }
        for trace, piece, state, count, facts in pieces:
            traces[trace].pieces.append(HeldPiece(piece, state, count, unpack(facts)))
        return {id_: traces[id_] for id_ in ids if id_ in traces}

    def body(self, piece: int) -> bytes | None:
        body: bytes | None = self._database.value("SELECT data FROM bodies WHERE piece = ?", piece)
        return body

    def settle(
        self, decisions: Sequence[Decision], sinks: Sequence[str], run_sink: str | None, now: float
    ) -> list[Decision]:
        """Record the verdicts and fill the sinks' outboxes in one transaction, so each record is released once.

        Returns the decisions that took effect. One whose trace changed under it is made again.
        """
        settled = []
        with self._database.transaction() as db:
            for decision in decisions:
                trace, verdict = decision.trace, decision.verdict
                # A piece may have come since the trace was read. Then it stays due.
                changed = db.execute(
                    "UPDATE traces SET verdict = ?1, settled = ?2, deadline = ?2 + ?3,"
                    " due = CASE WHEN (SELECT count() FROM pieces WHERE trace = ?4) != ?5 THEN ?2 END"
                    " WHERE id = ?4 AND verdict IS ?6",
                    (
                        _pack_verdict(verdict),
                        now,
                        decision.pause,
                        trace.id,
                        len(trace.pieces),
                        trace.verdict and _pack_verdict(trace.verdict),
                    ),
                )
                if not changed.rowcount:
                    continue
                settled.append(decision)
                state = State.RELEASED if verdict.kept else State.DROPPED
                db.executemany(
                    "UPDATE pieces SET state = ? WHERE id = ?",
                    ((state, p.id) for p in trace.pieces if p.state < state),
                )
                # Spreading a large trace's pieces over time lets other traces pass it.
                jobs: list[tuple[object, ...]] = [
                    (sink, now + place / 100, trace.id, piece, json.dumps(skip) if skip else None)
                    for sink in sinks
                    for place, (piece, skip) in enumerate(decision.released)
                ]
                if decision.updates_run and run_sink:
                    jobs.append((run_sink, now, trace.id, None, None))
                db.executemany("INSERT INTO outbox VALUES (NULL, ?, ?, ?, ?, ?, NULL)", jobs)
            release_bodies(db, [decision.trace.id for decision in settled if decision.verdict.kept])
        return settled

    def adopt(self, trace: HeldTrace, verdict: Verdict) -> None:
        """A store knows that this trace was kept, by another replica or before this spool's memory."""
        with self._database.transaction() as db:
            db.execute(
                "UPDATE traces SET verdict = ?, due = 0 WHERE id = ? AND verdict IS ?",
                (_pack_verdict(verdict), trace.id, trace.verdict and _pack_verdict(trace.verdict)),
            )

    def expire(self, settled_before: float, remembered_since: float) -> None:
        """Let go of pieces past the rescue window, and of verdicts that are too old or too many."""
        while True:
            with self._database.transaction() as db:
                if self._forget(db, settled_before, _BATCH) < _BATCH:
                    break
        with self._database.transaction() as db:
            newest = db.execute("SELECT max(id) FROM traces").fetchone()[0] or 0
            # Ids rise with arrival, so only the oldest rows need a look.
            gone = db.execute(
                "DELETE FROM traces WHERE id IN (SELECT id FROM traces ORDER BY id LIMIT ?)"
                " AND settled IS NULL AND due IS NULL AND (arrived < ? OR id < ?) RETURNING id",
                (20 * _BATCH, remembered_since, newest - self._max_bytes // _BYTES_PER_REMEMBERED_TRACE),
            ).fetchall()
            db.executemany("DELETE FROM aliases WHERE trace = ?", gone)
            self._abandon(db, remembered_since)
            db.execute("DELETE FROM refused WHERE at < ?", (remembered_since,))

    def _forget(self, db: sqlite3.Connection, settled_before: float, most: int) -> int:
        ids = db.execute(
            "UPDATE traces SET settled = NULL, forgotten = 1 WHERE id IN (SELECT id FROM traces"
            " WHERE settled <= ? AND due IS NULL AND NOT EXISTS (SELECT 1 FROM outbox WHERE trace = traces.id)"
            " ORDER BY settled LIMIT ?) RETURNING id",
            (settled_before, most),
        ).fetchall()
        if ids:
            listed = (json.dumps([row[0] for row in ids]),)
            db.execute(f"DELETE FROM bodies WHERE piece IN (SELECT id FROM pieces WHERE trace IN {IN_LIST})", listed)
            db.execute(f"DELETE FROM pieces WHERE trace IN {IN_LIST}", listed)
        return len(ids)

    def _make_room(self, db: sqlite3.Connection, now: float) -> bool:
        """Only traces that are decided and written go, oldest first. Some disk is left for the writing."""
        disk = shutil.disk_usage(self._database.path.parent)
        spare = disk.free - min(_DISK_RESERVE, disk.total // 10)
        while True:
            used, reusable = self._database.used_and_free_bytes()
            if used < self._max_bytes and (spare > 0 or reusable > 1 << 20):
                return True
            if not (count := self._forget(db, float("inf"), 16)) and not self._abandon(db, float("inf")):
                return False
            self._on_evict(count)
            self._evicted_at = now

    def reasons(self, keys: Iterable[bytes]) -> dict[str, int]:
        packed = (
            self._database.value("SELECT verdict FROM traces WHERE key = ?", key) for key in keys if is_trace_id(key)
        )
        verdicts = (_unpack_verdict(verdict) for verdict in packed if verdict)
        return Counter(verdict.reason if verdict.kept else "" for verdict in verdicts)

    def pending_records(self) -> int:
        sql = "SELECT total(count) FROM traces JOIN pieces ON trace = traces.id WHERE due IS NOT NULL AND state = 0"
        return int(self._database.value(sql))

    def rescue_window_left(self, configured: float, now: float) -> float:
        """While evictions bite, it reaches back only to the oldest trace that is still there."""
        if now - self._evicted_at > configured:
            return configured
        oldest = self._database.value("SELECT min(settled) FROM traces WHERE settled IS NOT NULL")
        return float(min(configured, now - (oldest or now)))


def release_bodies(db: sqlite3.Connection, traces: list[int]) -> None:
    """A kept piece's body goes when the last sink has it."""
    db.execute(
        f"DELETE FROM bodies WHERE piece IN (SELECT id FROM pieces WHERE trace IN {IN_LIST} AND state = 2"
        f" EXCEPT SELECT piece FROM outbox WHERE trace IN {IN_LIST})",
        [json.dumps(traces)] * 2,
    )
