"""Takes the traces that are due from the spool, has them judged, and releases the kept ones to the sinks."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence

import msgspec

from spansieve.errors import describe
from spansieve.pipeline.metrics import Metrics
from spansieve.runs.facts import distinct
from spansieve.runs.run import Run
from spansieve.sample.policies import Trace
from spansieve.sample.sampler import Sampler
from spansieve.sample.verdict import UNTRACED, Verdict
from spansieve.spool.pieces import is_trace_id, spans_in
from spansieve.spool.spool import Decision, HeldTrace, Spool, State

log = logging.getLogger(__name__)

_PAUSE_PER_RECORD = 1e-4


class Decider:
    def __init__(
        self, spool: Spool, sampler: Sampler, sinks: Sequence[str], run_sink: str | None, metrics: Metrics
    ) -> None:
        self.sampler = sampler
        self._spool = spool
        self._sinks = sinks
        self._run_sink = run_sink
        self._metrics = metrics

    def step(self, now: float) -> bool:
        """Returns whether there was anything to decide."""
        decisions = [self._decide(trace, now) for trace in self._spool.due(now)]
        if decisions:
            self._count(self._spool.settle(decisions, self._sinks, self._run_sink, now))
        return bool(decisions)

    def _decide(self, trace: HeldTrace, now: float) -> Decision:
        run = Run(trace.key, distinct(trace.facts()))
        verdict = self._verdict(trace, run, now)
        # Records that say nothing of GenAI may still be a late part of a run that only the store remembers.
        may_be_late = trace.forgotten or (verdict.kept and not any(fact.is_root for fact in run.spans))
        return Decision(
            trace=trace,
            verdict=verdict,
            released=list(_unreleased(trace)) if verdict.kept else [],
            updates_run=run.is_genai or bool(run.scores) or (may_be_late and is_trace_id(trace.key)),
            pause=len(run.facts) * _PAUSE_PER_RECORD,
        )

    def _verdict(self, trace: HeldTrace, run: Run, now: float) -> Verdict:
        """A drop can turn into a keep. A keep stands, with the weight that its spans were written with."""
        if trace.verdict and trace.verdict.kept:
            return trace.verdict
        if not is_trace_id(trace.key):
            return Verdict(True, UNTRACED)
        bodies = (self._spool.body(piece.id) for piece in trace.pieces)
        try:
            verdict = self.sampler.decide(
                Trace(run, now, lambda: spans_in(filter(None, bodies)), trace.verdict is not None)
            )
        except Exception as error:
            log.error("kept a trace that could not be judged: %s", describe(error))
            verdict = Verdict(True, "policy_failed")
        return msgspec.structs.replace(verdict, partial=True) if verdict.kept and trace.forgotten else verdict

    def _count(self, decisions: list[Decision]) -> None:
        metrics = self._metrics
        records: Counter[tuple[int, bool]] = Counter()
        traces: Counter[tuple[str, str]] = Counter()
        for decision in decisions:
            before, after = decision.trace.verdict, decision.verdict
            for piece in decision.trace.pieces:
                records[piece.state, after.kept] += piece.count
            if before is None or before.kept != after.kept:
                traces["rescued" if before else "kept" if after.kept else "dropped", after.reason] += 1
        metrics.kept.inc(records[State.NEW, True])
        metrics.dropped.inc(records[State.NEW, False])
        metrics.rescued.inc(records[State.DROPPED, True])
        metrics.repeated.inc(sum(len(skip) for decision in decisions for _, skip in decision.released))
        for labels, count in traces.items():
            metrics.traces.labels(*labels).inc(count)


def _unreleased(trace: HeldTrace) -> Iterator[tuple[int, list[int]]]:
    """Each piece that the sinks have not had, with the places of the records that they have."""
    seen = {fact.id for piece in trace.pieces if piece.state == State.RELEASED for fact in piece.facts}
    for piece in trace.pieces:
        if piece.state != State.RELEASED and piece.count:
            repeats = []
            for place, fact in enumerate(piece.facts[: piece.count]):
                if fact.id in seen:
                    repeats.append(place)
                seen.add(fact.id)
            yield piece.id, repeats
