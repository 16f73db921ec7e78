"""What commands can ask of the data directory's owner, whether that is `serve` or the command itself."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import NamedTuple

from spansieve.cases.library import Library
from spansieve.erasure import Kind, Subject
from spansieve.otlp.decode import Payload
from spansieve.otlp.signals import SIGNALS
from spansieve.redact.markers import Markers
from spansieve.redact.secret import load_key
from spansieve.spool import forget as spool_forget
from spansieve.spool.pieces import is_trace_id
from spansieve.store import forget as store_forget


class Ingested(NamedTuple):
    accepted: int
    rejected: int
    keys: list[bytes]
    redactions: dict[str, int]


class Operations(Library):
    def forget(self, wanted: Sequence[tuple[Kind, str]], dry_run: bool, who: str) -> tuple[list[str], int]:
        """Returns the ids of the traces, and the number of records without one."""
        engine, config = self._engine, self._engine.config
        markers = Markers(load_key(config.redaction.key_file, config.data_dir, makes_key=False))
        subjects = [Subject(kind, raw.lower() if kind == "trace" else raw, markers) for kind, raw in wanted]
        found, keys = store_forget.Found(), set[bytes]()
        with ExitStack() as stack:
            stack.enter_context(self._datasets.lock)
            stack.enter_context(engine.paused())
            client = stack.enter_context(engine.store.client()) if engine.store else None
            for subject in subjects:
                found.traces |= self._datasets.matching(subject.is_in_case)
                keys |= spool_forget.find(engine.database, subject)
                if client:
                    store_forget.find(client, config.clickhouse.database, subject, found)
            found.traces |= {key.hex() for key in keys if is_trace_id(key)}
            if client:
                self._store.audit(who, "search" if dry_run else "erase", sorted(found.traces))
            if not dry_run:
                self._datasets.erase(found.traces)
                spool_forget.erase(engine.database, keys | set(map(bytes.fromhex, found.traces)), subjects)
                if client:
                    store_forget.erase(client, self._store.schema, found)
        return sorted(found.traces), sum(map(len, found.untraced.values()))

    def query(self, sql: str, output_format: str, who: str = "") -> bytes:
        """The audit log gets no SQL, which may hold a raw value."""
        if who:
            self._store.audit(who, "query")
        return self._store.reader.query(sql, output_format)

    def ingest(self, signal: str, data: bytes, is_json: bool) -> Ingested:
        cleaned = self._engine.accept(Payload(SIGNALS[signal], data, is_json))
        return Ingested(cleaned.accepted, cleaned.rejected, [piece.key for piece in cleaned.pieces], cleaned.redactions)

    def flush(self, keys: Sequence[bytes] | None) -> dict[str, int]:
        """Decide and write these traces, or all. Returns how many of these each reason kept, and "" for dropped."""
        self._engine.flush(keys)
        return self._engine.spool.reasons(keys or ())
