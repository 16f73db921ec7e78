"""What commands can ask of the data directory's owner, whether that is `serve` or the command itself."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from spansieve.cases.library import Library
from spansieve.erasure.eraser import Eraser, Report
from spansieve.erasure.subjects import Kind
from spansieve.otlp.decode import Payload
from spansieve.otlp.signals import SIGNALS
from spansieve.pipeline.engine import Engine


class Ingested(NamedTuple):
    accepted: int
    rejected: int
    keys: list[bytes]
    redactions: dict[str, int]


class Operations(Library):
    def __init__(self, engine: Engine) -> None:
        super().__init__(engine)
        self.eraser = Eraser(engine, self._datasets)

    def forget(self, wanted: Sequence[tuple[Kind, str]], dry_run: bool, who: str) -> Report:
        return self.eraser.forget(wanted, dry_run, who)

    def query(self, sql: str, output_format: str, who: str = "") -> bytes:
        return b"".join(self.stream_query(sql, output_format, who))

    def stream_query(self, sql: str, output_format: str, who: str) -> Iterator[bytes]:
        """The audit log gets no SQL, which may hold a raw value."""
        if who:
            self._store.audit(who, "query")
        return self._store.reader.query(sql, output_format)

    def list_set_aside(self, sink: str) -> list[dict[str, Any]]:
        return self._engine.set_aside.stock(sink)

    def retry_set_aside(self, sink: str) -> tuple[int, int]:
        return self._engine.set_aside.retry(sink)

    def clear_set_aside(self, sink: str) -> int:
        return self._engine.set_aside.clear(sink)

    def ingest(self, signal: str, data: bytes, is_json: bool) -> Ingested:
        cleaned = self._engine.accept(Payload(SIGNALS[signal], data, is_json))
        return Ingested(cleaned.accepted, cleaned.rejected, [piece.key for piece in cleaned.pieces], cleaned.redactions)

    def flush(self, keys: Sequence[bytes] | None) -> dict[str, int]:
        """Decide and write these traces, or all. Returns how many of these each reason kept, and "" for dropped."""
        self._engine.flush(keys)
        return self._engine.spool.reasons(keys or ())
