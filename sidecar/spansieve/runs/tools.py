"""Each use of a tool in a run, from tool spans where there are any, and else from the model's messages."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from spansieve import semconv as sc
from spansieve.runs.counting import Entry
from spansieve.runs.facts import ARGUMENTS, Fact, FailedResult


@dataclass(slots=True)
class ToolUse:
    name: str
    # The record that shows the use, or its failure.
    fact: Fact
    call_id: str = ""
    arguments: int | None = None
    failed: bool = False
    cause: str = ""
    is_retry: bool = False

    @property
    def has_bad_arguments(self) -> bool:
        return self.failed and self.cause == ARGUMENTS


def tool_uses(entries: Sequence[Entry], facts: Iterable[Fact]) -> list[ToolUse]:
    uses = [
        ToolUse(
            e.step.tool_name, e.fact, e.step.tool_call_id, next(iter(e.step.calls), None), bool(e.error), e.fact.cause
        )
        for e in entries
        if e.is_tool_call
    ]
    uses = uses or _asked_for(entries)
    _add_failures_in_messages(uses, facts)
    last: dict[str, ToolUse] = {}
    for use in uses:
        if (before := last.get(use.name)) and before.failed:
            use.is_retry = True
            # It worked once the arguments changed, so they were the trouble.
            if not before.cause and not use.failed and use.arguments != before.arguments:
                before.cause = ARGUMENTS
        last[use.name] = use
    return uses


def _asked_for(entries: Sequence[Entry]) -> list[ToolUse]:
    """Twin spans and log records tell of one request, so each response's calls are taken once."""
    uses = {}
    for entry in (entry for entry in entries if entry.step.operation in sc.GENERATIONS):
        response = entry.step.response_id or (entry.fact.parent if entry.is_echo else entry.fact.id)
        for place, (name, call) in enumerate(zip(entry.step.asked, entry.step.calls, strict=False)):
            uses[response, place, call] = ToolUse(name, entry.fact, arguments=call)
    return list(uses.values())


def _add_failures_in_messages(uses: list[ToolUse], facts: Iterable[Fact]) -> None:
    """A failure counts once, whether a tool's span shows it, the next prompt, or both."""
    shown: dict[str, tuple[Fact, FailedResult]] = {}
    for fact in sorted((fact for fact in facts if fact.failed_results), key=lambda fact: -fact.start):
        shown |= {result.call_id: (fact, result) for result in fact.failed_results}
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
