"""Takes the traces that are due from the spool, has them judged, and releases the kept ones to the sinks."""

import logging
from bisect import bisect_right
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache

import msgspec
from opentelemetry.proto.trace.v1.trace_pb2 import Span

from spansieve.base.errors import describe
from spansieve.otlp.attributes import Attributes
from spansieve.pipeline.metrics import Metrics
from spansieve.runs.facts import Fact, distinct, outranks
from spansieve.runs.growth import DecidedRuns, GrowingRun, LargeRuns
from spansieve.runs.run import Run
from spansieve.sampling.policies import SpanTest, Trace
from spansieve.sampling.sampler import Sampler
from spansieve.sampling.verdict import UNTRACED, Verdict
from spansieve.spool.pieces import is_trace_id, spans_in
from spansieve.spool.spool import Decision, HeldPiece, HeldTrace, Release, Spool, State

log = logging.getLogger(__name__)

_PAUSE_PER_RECORD = 1e-4
_UNJUDGED = Verdict(True, "policy_failed")


@dataclass
class _Known:
    """A trace as of its last decision."""

    growing: GrowingRun
    pieces: list[int] = field(default_factory=list)
    searches: dict[SpanTest, tuple[bool, int]] = field(default_factory=dict)
    settled: tuple[float | None, Verdict | None] = (None, None)

    @property
    def last_piece(self) -> int:
        return self.pieces[-1] if self.pieces else 0


class Decider:
    def __init__(
        self,
        spool: Spool,
        sampler: Sampler,
        sinks: Sequence[str],
        run_sink: str | None,
        metrics: Metrics,
        decided: DecidedRuns | None = None,
    ) -> None:
        self.sampler = sampler
        self.decided = decided or DecidedRuns()
        self.large_runs: LargeRuns[_Known] = LargeRuns()
        self._spool = spool
        self._sinks = sinks
        self._run_sink = run_sink
        self._metrics = metrics

    def step(self, now: float) -> bool:
        """Returns whether there was anything to decide."""
        traces = self._spool.due(now)
        if not traces:
            return False
        known = {trace.id: self._recall(trace) for trace in traces}
        pieces = self._spool.pieces({id_: memory.last_piece for id_, memory in known.items()})
        decisions = [self._decide(trace, known[trace.id], pieces[trace.id], now) for trace in traces]
        settled = self._spool.settle(decisions, self._sinks, self._run_sink, now)
        for decision in settled:
            memory = known[decision.trace.id]
            memory.settled = now, decision.verdict
            if decision.updates_run and self._run_sink:
                self.decided.offer(decision.trace.id, memory.growing, memory.last_piece)
            self.large_runs.put(decision.trace.id, memory, memory.growing)
        self._count(settled)
        return True

    def _recall(self, trace: HeldTrace) -> _Known:
        known = self.large_runs.take(trace.id)
        return known if known and known.settled == (trace.settled, trace.verdict) else _Known(GrowingRun(trace.key))

    def _decide(self, trace: HeldTrace, known: _Known, pieces: list[HeldPiece], now: float) -> Decision:
        growing, was_kept = known.growing, trace.verdict is not None and trace.verdict.kept
        has_earlier = bool(known.pieces)
        released = _unreleased(pieces, growing.facts) if was_kept else []
        known.pieces += (piece.id for piece in pieces)
        try:
            growing.add(fact for piece in pieces for fact in piece.facts)
            verdict = self._verdict(trace, known, now)
        except Exception as error:
            log.error("kept a trace that could not be judged: %s", describe(error))
            verdict = trace.verdict if trace.verdict and was_kept else _UNJUDGED
        if verdict.kept and not was_kept:
            if has_earlier:
                everything = self._spool.pieces({trace.id: 0})[trace.id]
                pieces = [piece for piece in everything if piece.id <= known.last_piece]
            released = _unreleased(pieces, {})
        updates_run = _updates_run(trace, growing.run, verdict)
        return Decision(
            trace, pieces, known.last_piece, verdict, released, updates_run, growing.work * _PAUSE_PER_RECORD
        )

    def _verdict(self, trace: HeldTrace, known: _Known, now: float) -> Verdict:
        """A drop can turn into a keep. A keep stands, with the weight that its spans were written with."""
        if trace.verdict and trace.verdict.kept:
            return trace.verdict
        if not is_trace_id(trace.key):
            return Verdict(True, UNTRACED)
        if not known.growing.facts:  # all that came is damaged
            return Verdict(False)

        @cache
        def spans_after(piece: int) -> list[tuple[Attributes, Span]]:
            later = known.pieces[bisect_right(known.pieces, piece) :]
            return list(spans_in(group for number in later for group in self._spool.bodies.read(number)[1]))

        is_late = trace.verdict is not None
        verdict = self.sampler.decide(
            Trace(known.growing.run, now, spans_after, is_late, known.last_piece, known.searches)
        )
        return msgspec.structs.replace(verdict, partial=True) if verdict.kept and trace.forgotten else verdict

    def _count(self, decisions: list[Decision]) -> None:
        metrics = self._metrics
        records: Counter[tuple[int, bool]] = Counter()
        traces: Counter[tuple[str, str]] = Counter()
        for decision in decisions:
            before, after = decision.trace.verdict, decision.verdict
            for piece in decision.pieces:
                records[piece.state, after.kept] += piece.count
            if before is None or before.kept != after.kept:
                traces["rescued" if before else "kept" if after.kept else "dropped", after.reason] += 1
        metrics.kept.inc(records[State.NEW, True])
        metrics.dropped.inc(records[State.NEW, False])
        metrics.rescued.inc(records[State.DROPPED, True])
        metrics.repeated.inc(sum(len(release.repeats) for decision in decisions for release in decision.released))
        for labels, count in traces.items():
            metrics.traces.labels(*labels).inc(count)


def _updates_run(trace: HeldTrace, run: Run, verdict: Verdict) -> bool:
    # Records that say nothing of GenAI may still be a late part of a run that only the store remembers.
    may_be_late = trace.forgotten or (verdict.kept and not any(fact.is_root for fact in run.spans))
    return run.is_genai or bool(run.scores) or (may_be_late and is_trace_id(trace.key))


def _unreleased(pieces: Sequence[HeldPiece], earlier: Mapping[bytes, Fact]) -> list[Release]:
    """The pieces that the sinks have not had. They have had the `earlier` records too."""
    waiting = [piece for piece in pieces if piece.state != State.RELEASED and piece.count]
    best = distinct(fact for piece in pieces if piece.state == State.RELEASED for fact in piece.facts)
    had = set(best)
    places: dict[bytes, tuple[int, int]] = {}
    for piece in waiting:
        for place, fact in enumerate(piece.facts[: piece.count]):
            if (copy := best.get(fact.id) or earlier.get(fact.id)) is None or outranks(fact, copy):
                best[fact.id], places[fact.id] = fact, (piece.id, place)
    releases = []
    for piece in waiting:
        own = {place: fact.id for place, fact in enumerate(piece.facts[: piece.count])}
        repeats = [place for place, id_ in own.items() if places.get(id_) != (piece.id, place)]
        replaces = any(
            places.get(id_) == (piece.id, place) and (id_ in had or id_ in earlier) for place, id_ in own.items()
        )
        releases.append(Release(piece.id, repeats, replaces))
    return releases
