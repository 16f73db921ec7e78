"""Each use of a tool in a run, from tool spans where there are any, and else from the model's messages."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from spansieve.otlp import semconv as sc
from spansieve.runs.counting import CountedStep
from spansieve.runs.facts import ARGUMENTS, Fact, FailedResult, in_order


@dataclass(slots=True)
class ToolUse:
    name: str
    # The record that shows the use, or its failure.
    fact: Fact
    call_id: str = ""
    arguments: int | None = None
    failed: bool = False
    cause: str = ""

    @property
    def has_bad_arguments(self) -> bool:
        return self.failed and self.cause == ARGUMENTS


@dataclass(slots=True)
class Tool:
    """All uses of one tool."""

    first: ToolUse
    last: ToolUse
    calls: int = 0
    errors: int = 0
    bad_arguments: int = 0
    retries: int = 0


class Tools:
    """A run's uses of tools, summed up. `entries` are in order of their start."""

    def __init__(self, entries: Sequence[CountedStep], facts: Iterable[Fact]) -> None:
        self.by_name: dict[str, Tool] = {}
        self.failed: list[ToolUse] = []
        self.by_arguments: dict[int, list[ToolUse]] = {}
        # The longest series of calls to one tool with the same arguments.
        self.most_repeated: list[ToolUse] = []
        # The time during which any tool ran, so that parallel calls do not add up to more than the run.
        self.duration = 0
        self._busy: list[int] = []
        self._has_spans = any(entry.is_tool_call for entry in entries)
        self._responses: set[object] = set()
        uses = self._uses(entries)
        shown = _failures_in_messages(facts)
        self._shown_ids = set(shown)
        self._is_guesswork = not self._shown_ids <= {use.call_id for use in uses}
        _add_failures(uses, shown)
        self._count(entries, uses)

    def extend(self, entries: Sequence[CountedStep]) -> bool:
        """Take in further steps, unless they bear on how earlier uses are read. Then this is of no more use."""
        if not self._has_spans and any(
            entry.is_tool_call or (entry.step.asked and _response(entry) in self._responses) for entry in entries
        ):
            return False
        uses = self._uses(entries)
        if uses and (self._is_guesswork or not all(map(self._stands_apart, uses))):
            return False
        self._count(entries, uses)
        return True

    def _stands_apart(self, use: ToolUse) -> bool:
        tool = self.by_name.get(use.name)
        if use.call_id in self._shown_ids:
            return False
        if tool is None or in_order(use.fact) > in_order(tool.last.fact):
            return True
        return not (use.failed or tool.errors) and in_order(use.fact) > in_order(tool.first.fact)

    def _uses(self, entries: Sequence[CountedStep]) -> list[ToolUse]:
        if self._has_spans:
            return [_executed(entry) for entry in entries if entry.is_tool_call]
        # Twin spans and log records tell of one request, so each response's calls are taken once.
        uses = {}
        for entry in (entry for entry in entries if entry.step.operation in sc.GENERATIONS and entry.step.asked):
            self._responses.add(response := _response(entry))
            for place, (name, call) in enumerate(zip(entry.step.asked, entry.step.calls, strict=False)):
                uses[response, place, call] = ToolUse(name, entry.fact, arguments=call)
        return list(uses.values())

    def _count(self, entries: Sequence[CountedStep], uses: list[ToolUse]) -> None:
        for entry in entries:
            if entry.is_tool_call and entry.fact.start:
                self._add_time(entry.fact.start, entry.fact.end)
        for use in uses:
            tool = self.by_name.setdefault(use.name, Tool(use, use))
            if tool.calls and (before := tool.last).failed:
                tool.retries += 1
                # It worked once the arguments changed, so they were the trouble.
                if not before.cause and not use.failed and use.arguments != before.arguments:
                    before.cause = ARGUMENTS
                    tool.bad_arguments += 1
            if use.failed or tool.errors or in_order(use.fact) >= in_order(tool.last.fact):
                tool.last = use
            tool.calls += 1
            if use.failed:
                self.failed.append(use)
                tool.errors += 1
                tool.bad_arguments += use.has_bad_arguments
            if use.arguments is not None:
                (alike := self.by_arguments.setdefault(use.arguments, [])).append(use)
                self.most_repeated = max(self.most_repeated, alike, key=len)

    def _add_time(self, start: int, end: int) -> None:
        """`_busy` holds the starts and ends of the busy stretches, in turn."""
        busy = self._busy
        first, last = bisect_left(busy, start), bisect_right(busy, end)
        first, last = first - first % 2, last + last % 2
        joined = busy[first:last]
        busy[first:last] = stretch = [min([start, *joined[:1]]), max([end, *joined[-1:]])]
        self.duration += stretch[1] - stretch[0] - (sum(joined[1::2]) - sum(joined[::2]))


def _executed(entry: CountedStep) -> ToolUse:
    step, fact = entry.step, entry.fact
    return ToolUse(step.tool_name, fact, step.tool_call_id, next(iter(step.calls), None), bool(entry.error), fact.cause)


def _response(entry: CountedStep) -> object:
    return entry.step.response_id or (entry.fact.parent if entry.is_echo else entry.fact.id)


def _failures_in_messages(facts: Iterable[Fact]) -> dict[str, tuple[Fact, FailedResult]]:
    """By call id, each with the first record that shows it. The latest comes first."""
    shown: dict[str, tuple[Fact, FailedResult]] = {}
    for fact in sorted((fact for fact in facts if fact.failed_results), key=in_order, reverse=True):
        shown |= {result.call_id: (fact, result) for result in fact.failed_results}
    return shown


def _add_failures(uses: list[ToolUse], shown: dict[str, tuple[Fact, FailedResult]]) -> None:
    """A failure counts once, whether a tool's span shows it, the next prompt, or both."""
    by_id = {use.call_id: use for use in uses if use.call_id}
    unclaimed = [use for use in uses if use.failed and use.call_id not in shown]
    for fact, result in reversed(shown.values()):
        use = by_id.get(result.call_id)
        use = use or next((u for u in unclaimed if not u.call_id or result.call_id.startswith("#")), None)
        if use is None:
            earlier = (u for u in reversed(uses) if u.fact.start < fact.start and not (u.failed or u.call_id))
            use = next((u for u in earlier if result.tool_name in ("", u.name)), None)
        if use is None:
            uses.append(use := ToolUse(result.tool_name, fact))
        unclaimed = [other for other in unclaimed if other is not use]
        use.fact = use.fact if use.failed or use.call_id else fact
        use.failed, use.cause = True, use.cause or result.cause
