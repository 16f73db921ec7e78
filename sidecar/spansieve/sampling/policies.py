"""Each type of policy, as a function from its settings to a test on a trace."""

import hashlib
import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from opentelemetry.proto.common.v1.common_pb2 import AnyValue
from opentelemetry.proto.trace.v1.trace_pb2 import Span

from spansieve.coalesce.messages import finish_reason
from spansieve.otlp.attributes import Attributes
from spansieve.runs.run import Run, is_failing
from spansieve.sampling import config as c
from spansieve.sampling.verdict import explicit_randomness, threshold_of

# A span, between its resource's attributes and its own.
SpanTest = Callable[[Attributes, Span, Attributes], object]


@dataclass
class Trace:
    """Most policies need only the run's facts. The spans are read from the spool for the others."""

    run: Run
    now: float
    # Gives the spans of the pieces after the one with this number.
    read_spans: Callable[[int], Iterable[tuple[Attributes, Span]]]
    # It was dropped before. A budget gives no second chance, which would favour traces with late spans.
    is_late: bool = False
    last_piece: int = 0
    # For each test, whether a span has passed it and the last piece tried. A later decision goes on from there.
    searches: dict[SpanTest, tuple[bool, int]] = field(default_factory=dict)

    def has(self, test: SpanTest) -> bool:
        found, tried = self.searches.get(test, (False, 0))
        found = found or any(test(origin, span, Attributes(span.attributes)) for origin, span in self.read_spans(tried))
        self.searches[test] = found, self.last_piece
        return found


class Chance(NamedTuple):
    """A keep, with the odds at which it was made."""

    threshold: int = 0
    randomness: int | None = None


Policy = Callable[[Trace], Chance | None]
CERTAIN = Chance()


def _when(test: Callable[[Trace], object]) -> Policy:
    return lambda trace: CERTAIN if test(trace) else None


def _with_span(test: SpanTest, is_wanted: bool = True) -> Policy:
    return _when(lambda trace: trace.has(test) == is_wanted)


def _between(value: float, least: float, most: float) -> bool:
    """As in the Collector, an upper bound of 0 is none."""
    return least <= value and (not most or value <= most)


def _status_code(settings: c.StatusCode) -> Policy:
    codes = {("unset", "ok", "error").index(name) for name in settings.status_codes}
    return _with_span(lambda _, span, __: span.status.code in codes)


def _probabilistic(settings: c.Probabilistic) -> Policy:
    threshold = threshold_of(settings.sampling_percentage)

    def policy(trace: Trace) -> Chance | None:
        run = trace.run
        if settings.by == "conversation" and (conversation := run.conversation_id):
            drawn = int.from_bytes(hashlib.sha256(conversation.encode()).digest()[:7])
            return Chance(threshold, drawn) if drawn >= threshold else None
        stated = (explicit_randomness(fact.trace_state) for fact in run.spans if fact.trace_state)
        drawn = next((value for value in stated if value is not None), int.from_bytes(run.trace_id[-7:]))
        return Chance(threshold) if drawn >= threshold else None

    return policy


def _attribute(settings: c.Attribute, matches: Callable[[AnyValue], object]) -> Policy:
    def test(resource: Attributes, _: Span, attributes: Attributes) -> bool:
        found = (owner.values.get(settings.key) for owner in (resource, attributes))
        return any(value is not None and matches(value) for value in found)

    return _with_span(test, not settings.invert_match)


def _numeric_attribute(settings: c.NumericAttribute) -> Policy:
    least = settings.min_value or -(2**63)
    return _attribute(settings, lambda value: _between(value.int_value, least, settings.max_value))


def _string_attribute(settings: c.StringAttribute) -> Policy:
    if settings.enabled_regex_matching:
        patterns = [re.compile(value) for value in settings.values]
        return _attribute(settings, lambda v: v.string_value and any(p.search(v.string_value) for p in patterns))
    wanted = set(settings.values) - {""}
    return _attribute(settings, lambda value: value.string_value in wanted)


def _trace_state(settings: c.TraceState) -> Policy:
    wanted = {f"{settings.key}={value}" for value in settings.values}
    return _when(
        lambda trace: any(
            member.strip() in wanted for fact in trace.run.spans for member in fact.trace_state.split(",")
        )
    )


def _ottl_condition(settings: c.OttlCondition) -> Policy:
    from spansieve.sampling.ottl import OttlContext, compile_condition

    on_span = [compile_condition(condition, "span") for condition in settings.span]
    on_event = [compile_condition(condition, "spanevent") for condition in settings.spanevent]
    return _with_span(
        lambda resource, span, attributes: (
            any(test(OttlContext(resource, span, attributes)) for test in on_span)
            or any(test(OttlContext(resource, span, attributes, event)) for test in on_event for event in span.events)
        )
    )


def _token_bucket(rate: int, burst: int, cost: Callable[[Run], int]) -> Policy:
    capacity = burst or 2 * rate
    tokens, filled_at = float(capacity), 0.0

    def test(trace: Trace) -> bool:
        nonlocal tokens, filled_at
        tokens, filled_at = min(capacity, tokens + max(trace.now - filled_at, 0) * rate), trace.now
        if trace.is_late or (needed := cost(trace.run)) > tokens:
            return False
        tokens -= needed
        return True

    return _when(test)


class _Budgets:
    """What each key has spent in the current period."""

    def __init__(self, seconds: int) -> None:
        self._seconds = seconds
        self._period = 0.0
        self._spent: Counter[object] = Counter()

    def take(self, trace: Trace, amount: int, limits: dict[object, float]) -> bool:
        if (period := trace.now // self._seconds) != self._period:
            self._period, self._spent = period, Counter()
        if trace.is_late or any(self._spent[key] + amount > limit for key, limit in limits.items()):
            return False
        self._spent.update(dict.fromkeys(limits, amount))
        return True


def _first_runs(settings: c.FirstRuns) -> Policy:
    """For each service, and apart for GenAI runs, so that health checks do not use up their share."""
    budgets = _Budgets(60)
    return _when(lambda t: budgets.take(t, 1, {(t.run.head.service, t.run.is_genai): settings.per_minute}))


def _composite(settings: c.Composite) -> Policy:
    total, order = settings.max_total_spans_per_second, settings.policy_order
    members = sorted(
        settings.composite_sub_policy, key=lambda p: order.index(p.name) if p.name in order else len(order)
    )
    percents = {share.policy: share.percent for share in settings.rate_allocation}
    shares = [(build(p), total * (percents.get(p.name) or 100 / len(members)) / 100) for p in members]
    budgets = _Budgets(1)

    def policy(trace: Trace) -> Chance | None:
        for index, (member, share) in enumerate(shares):
            if chance := member(trace):
                return chance if budgets.take(trace, trace.run.totals["spans"], {index: share, "all": total}) else None
        return None

    return policy


def _all_of(members: list[c.PolicyConfig]) -> Policy:
    tests = [build(member) for member in members]

    def policy(trace: Trace) -> Chance | None:
        chances = []
        for test in tests:
            if not (chance := test(trace)):
                return None
            chances.append(chance)
        return max(chances, key=lambda chance: chance.threshold)

    return policy


def _not(settings: c.Not) -> Policy:
    inner = build(settings.not_sub_policy)
    return _when(lambda trace: not inner(trace))


def _tokens(settings: c.Tokens) -> Policy:
    names = ("input", "output") if settings.kind == "total" else (settings.kind,)
    return _when(lambda trace: sum(getattr(trace.run.usage, name) or 0 for name in names) >= settings.min_tokens)


def _finish_reason(settings: c.FinishReason) -> Policy:
    wanted = set(map(finish_reason, settings.reasons))
    return _when(lambda trace: any(wanted.intersection(entry.step.finish_reasons) for entry in trace.run.entries))


def _score(settings: c.ScorePolicy) -> Policy:
    labels = {label.lower() for label in settings.labels}
    has_rule = bool(labels) or settings.below is not None or settings.above is not None
    below = float("-inf") if settings.below is None else settings.below
    above = float("inf") if settings.above is None else settings.above
    return _when(
        lambda trace: any(
            (
                score.label.lower() in labels
                or (score.value is not None and (score.value < below or score.value > above))
            )
            if has_rule
            else is_failing(score)
            for score in trace.run.scores
            if settings.name in (None, score.name)
        )
    )


_BUILDERS: dict[str, Callable[[Any], Policy]] = {
    "always_sample": lambda s: lambda trace: CERTAIN,
    "latency": lambda s: _when(lambda t: _between(t.run.duration // 10**6, s.threshold_ms + 1, s.upper_threshold_ms)),
    "status_code": _status_code,
    "probabilistic": _probabilistic,
    "numeric_attribute": _numeric_attribute,
    "string_attribute": _string_attribute,
    "boolean_attribute": lambda s: _attribute(s, lambda value: value.bool_value == s.value),
    "span_count": lambda s: _when(lambda t: _between(t.run.totals["spans"], s.min_spans, s.max_spans)),
    "rate_limiting": lambda s: _token_bucket(s.spans_per_second, s.burst_capacity, lambda run: run.totals["spans"]),
    "bytes_limiting": lambda s: _token_bucket(s.bytes_per_second, s.burst_capacity, lambda run: run.totals["bytes"]),
    "trace_state": _trace_state,
    "trace_flags": lambda s: _with_span(lambda _, span, __: span.flags & 1),
    "ottl_condition": _ottl_condition,
    "and": lambda s: _all_of(s.and_sub_policy),
    "not": _not,
    "drop": lambda s: _all_of(s.drop_sub_policy),
    "composite": _composite,
    "cost": lambda s: _when(lambda t: t.run.is_genai and t.run.priced_cost >= s.min_usd),
    "tokens": _tokens,
    "step_count": lambda s: _when(lambda t: t.run.totals["model_calls"] + t.run.totals["tool_calls"] >= s.min_steps),
    "tool_loop": lambda s: _when(lambda t: t.run.most_repeats >= s.min_repeats),
    "finish_reason": _finish_reason,
    "score": _score,
    "first_runs": _first_runs,
}


def build(config: c.PolicyConfig) -> Policy:
    """For a `drop` policy, a match means drop."""
    return _BUILDERS[config.type](config.settings)
