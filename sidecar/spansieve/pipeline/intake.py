"""The pipeline as commands use it: requests from files, and decisions that do not wait."""

from collections import Counter
from collections.abc import Sequence
from typing import TypedDict

from spansieve.otlp.decode import Payload
from spansieve.otlp.signals import SIGNALS
from spansieve.pipeline.engine import Engine


class Ingested(TypedDict):
    accepted: int
    rejected: int
    traces: list[bytes]
    redactions: dict[str, int]


class Intake:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def ingest(self, signal: str, data: bytes, is_json: bool) -> Ingested:
        cleaned = self._engine.accept(Payload(SIGNALS[signal], data, is_json))
        traces = [piece.key for piece in cleaned.pieces]
        redactions: Counter[str] = Counter()
        for (kind, _), count in cleaned.redactions.items():
            redactions[kind] += count
        return Ingested(accepted=cleaned.accepted, rejected=cleaned.rejected, traces=traces, redactions=redactions)

    def flush(self, traces: Sequence[bytes] | None) -> dict[str, int]:
        """Decide and write these traces, or all. Returns how many of these each reason kept, and "" for dropped."""
        self._engine.flush(traces)
        return self._engine.spool.reasons(traces or ())
