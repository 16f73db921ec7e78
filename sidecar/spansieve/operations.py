"""What commands can ask of the data directory's owner, whether that is `serve` or the command itself."""

from collections.abc import Iterable
from typing import NamedTuple

from spansieve.otlp.decode import Payload
from spansieve.otlp.signals import SIGNALS
from spansieve.pipeline.engine import Engine


class Ingested(NamedTuple):
    accepted: int
    rejected: int
    keys: list[bytes]
    redactions: dict[str, int]


class Operations:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def query(self, sql: str, output_format: str) -> bytes:
        return self._engine.store.reader.query(sql, output_format)

    def ingest(self, signal: str, data: bytes, is_json: bool) -> Ingested:
        cleaned = self._engine.accept(Payload(SIGNALS[signal], data, is_json))
        return Ingested(cleaned.accepted, cleaned.rejected, [piece.key for piece in cleaned.pieces], cleaned.redactions)

    def flush(self, keys: Iterable[bytes]) -> dict[str, int]:
        """Decide and write these traces now. Returns how many were kept for each reason, and "" for dropped."""
        keys = list(keys)
        self._engine.flush(keys)
        return self._engine.spool.reasons(keys)
