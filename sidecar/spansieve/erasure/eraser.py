"""One erasure, from the search to the proof. One that is cut short is finished later."""

import logging
import threading
import time
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, Protocol, TypedDict

from spansieve.base.errors import UnavailableError, UserError, explain
from spansieve.erasure import in_spool, in_store
from spansieve.erasure.purge import Purge
from spansieve.erasure.subjects import Kind, Search, Subject
from spansieve.pipeline.engine import Engine
from spansieve.pipeline.keys import keys_of
from spansieve.redact.markers import Markers
from spansieve.sinks.clickhouse import registers
from spansieve.spool import tombstones
from spansieve.spool.parcels import DAMAGED, Parcel
from spansieve.spool.pieces import RESPONSE, SCORE, is_trace_id
from spansieve.spool.shelf import LocalShelf

log = logging.getLogger(__name__)

_RESUME_SECONDS = 60


class Datasets(Protocol):
    def documents(self) -> Iterator[dict[str, Any]]: ...

    def erase(self, trace_ids: set[str]) -> None: ...


class Report(TypedDict):
    traces: list[str]
    untraced: int
    # The places, among the subjects, of those that matched nothing.
    unmatched: list[int]
    # Why something may be left.
    doubts: list[str]


class Eraser:
    def __init__(self, engine: Engine, datasets: Datasets) -> None:
        self._engine = engine
        self._datasets = datasets
        self._lock = threading.Lock()

    def forget(self, wanted: Sequence[tuple[Kind, str]], dry_run: bool, who: str) -> Report:
        engine = self._engine
        doubts = [
            f"{path} is from other clickhouse settings: erase with those too, or delete it" for path in engine.unused()
        ]
        named = [bytes.fromhex(raw) for kind, raw in wanted if kind == "trace"]
        markers = self._markers(doubts) if len(named) < len(wanted) else []
        search = Search(subjects := [Subject(kind, raw, markers) for kind, raw in wanted])
        with self._lock:
            keys = tombstones.unfinished(engine.database) | set(self._find(search, named))
            # Parcels move both ways between the spool and the shelf, so they stand still while they are searched.
            with engine.paused():
                keys.update(in_spool.in_parcels(self._parcels(doubts if len(named) < len(wanted) else []), search))
                traces = sorted(filter(is_trace_id, keys))
                if engine.store:
                    engine.store.audit(who, "search" if dry_run else "erase", [trace.hex() for trace in traces])
                if not dry_run:
                    tombstones.begin_erasure(engine.database, {*keys, *named, *self._aliases(traces)}, time.time())
            try:
                if not dry_run:
                    self._finish()
            except (UnavailableError, UserError) as error:
                doubts.append(f"{error}. Run the command again, or leave it to a running sidecar")
        for trace in traces:
            search.is_id("trace", trace.hex())
        unmatched = [place for place, subject in enumerate(subjects) if not subject.is_found]
        return Report(
            traces=[trace.hex() for trace in traces], untraced=_count_untraced(keys), unmatched=unmatched, doubts=doubts
        )

    def keep_finishing(self) -> None:
        pause = 0
        while not self._engine.stopping.wait(pause):
            pause = _RESUME_SECONDS
            try:
                with self._lock:
                    if tombstones.unfinished(self._engine.database):
                        self._finish()
                        log.info("finished an erasure that had been cut short")
            except Exception as error:
                log.warning("an erasure is still unfinished: %s", explain(error))

    def _markers(self, doubts: list[str]) -> list[Markers]:
        config = self._engine.config
        keyring = keys_of(config, self._engine.store).open(makes_key=False)
        if keyring.lost_since(time.time() - max(config.retention.content, config.retention.metrics)):
            doubts.append("pseudonyms that were made with an abandoned key cannot be found")
        return list(map(Markers, keyring.keys))

    def _find(self, search: Search, named: list[bytes]) -> Iterator[bytes]:
        """Records move from the spool to the store and on to the datasets, so in this order none is missed."""
        engine = self._engine
        yield from (key for key in named if engine.database.value("SELECT 1 FROM traces WHERE key = ?", key))
        if search.wants("value", "user", "conversation"):
            yield from in_spool.in_pieces(engine.database, engine.spool, search)
        if engine.store:
            with engine.store.patient_client() as client:
                yield from in_store.stored_traces(client, engine.store.schema, named)
                yield from in_store.find(client, engine.store.schema, search)
        yield from (bytes.fromhex(case["trace_id"]) for case in self._datasets.documents() if search.in_case(case))

    def _parcels(self, doubts: list[str]) -> Iterator[Parcel]:
        damaged = 0
        for parcel in chain(in_spool.refused(self._engine.database), self._engine.shelf.parcels()):
            damaged += parcel.form == DAMAGED
            yield parcel
        if damaged:
            doubts.append("damaged records cannot be searched: run 'spansieve set-aside clear spool', then this again")

    def _aliases(self, traces: list[bytes]) -> Iterator[bytes]:
        database, store = self._engine.database, self._engine.store
        sql = "SELECT alias FROM aliases JOIN traces ON id = trace WHERE key = ?"
        yield from (alias for trace in traces for (alias,) in database.rows(sql, trace))
        if store:
            with store.patient_client() as client:
                yield from in_store.aliases(client, store.schema, traces)

    def _finish(self) -> None:
        engine = self._engine
        keys = tombstones.unfinished(engine.database)
        trace_ids = {key.hex() for key in keys if is_trace_id(key)}
        self._datasets.erase(trace_ids)
        if isinstance(engine.shelf, LocalShelf):
            engine.shelf.erase(keys)
        if engine.store:
            registers.bury(engine.store, keys)
            Purge(engine.store, engine.stopping).run(keys)
            # A saved filter may have collected a run meanwhile.
            self._datasets.erase(trace_ids)
        tombstones.end_erasure(engine.database)


def _count_untraced(keys: set[bytes]) -> int:
    """A score is also a log record, for as long as content is kept."""
    own = [key[:1] for key in keys if not is_trace_id(key) and key[:1] != RESPONSE]
    return max(len(own) - own.count(SCORE), own.count(SCORE))
