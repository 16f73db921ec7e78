"""Decides which steps' usage counts, so that each model call counts once."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from spansieve.otlp import semconv as sc
from spansieve.runs.facts import Fact, Step, Usage, in_order

# A model span can be the parent of the tool it asked for. Calls below these are calls of their own.
_OWN_WORK = frozenset({sc.EXECUTE_TOOL, sc.INVOKE_AGENT, sc.INVOKE_WORKFLOW, sc.RETRIEVAL})


@dataclass(slots=True)
class CountedStep:
    """One GenAI step, with what the rest of its trace says about it."""

    fact: Fact
    step: Step
    # What this step adds to the totals. None when it reported nothing, or another step stands for it.
    usage: Usage | None
    is_model_call: bool
    is_tool_call: bool
    # The requested model and the failure, which can come from a span that this one stands for.
    model: str
    error: str
    # A log record that only repeats its span.
    is_echo: bool = False
    # It is no model call, yet reports usage, and nothing under it does.
    is_loose: bool = False


def count_once(facts: Mapping[bytes, Fact]) -> list[CountedStep]:
    """The result depends on the set of facts and not on their order."""
    entries = {
        fact.id: CountedStep(
            fact,
            step,
            step.usage,
            step.operation in sc.MODEL_CALLS,
            step.operation == sc.EXECUTE_TOOL,
            step.request_model,
            fact.error,
        )
        for fact in sorted(facts.values(), key=in_order)
        if (step := fact.step)
    }
    _fold_log_records(entries)
    _fold_nested_calls(entries, facts)
    _fold_twins([entry for entry in entries.values() if entry.is_model_call])
    _fold_parents(entries, facts)
    _fold_nested_tools(entries)
    return list(entries.values())


def _fold_log_records(entries: dict[bytes, CountedStep]) -> None:
    for entry in entries.values():
        span = entries.get(entry.fact.parent) if entry.fact.is_log else None
        if span and span.is_model_call:
            span.usage = span.usage or entry.usage
            entry.usage, entry.is_model_call, entry.is_echo = None, False, True


def ancestors(fact: Fact, facts: Mapping[bytes, Fact], seen: set[bytes]) -> Iterator[Fact]:
    """Stops at one in `seen`, which keeps the work linear and ends a cycle of parents."""
    while (parent := facts.get(fact.parent)) and parent.id not in seen:
        seen.add(parent.id)
        yield (fact := parent)


def _fold_nested_calls(entries: dict[bytes, CountedStep], facts: Mapping[bytes, Fact]) -> None:
    """A library's span around an SDK's span is one call. The innermost span with usage stands for it."""
    wrapper_of: dict[bytes, CountedStep | None] = {}
    inner: dict[bytes, list[CountedStep]] = defaultdict(list)
    for entry in entries.values():
        if not entry.is_model_call:
            continue
        passed, wrapper = [], None
        for ancestor in ancestors(entry.fact, facts, {entry.fact.id}):
            above = entries.get(ancestor.id)
            if ancestor.id in wrapper_of or (above and (above.is_model_call or above.step.operation in _OWN_WORK)):
                wrapper = wrapper_of.get(ancestor.id) or (above if above and above.is_model_call else None)
                break
            passed.append(ancestor.id)
        wrapper_of.update(dict.fromkeys(passed, wrapper))
        if wrapper and (wrapper.step.operation == sc.EMBEDDINGS) == (entry.step.operation == sc.EMBEDDINGS):
            inner[wrapper.fact.id].append(entry)
    wrapped = {entry.fact.id for group in inner.values() for entry in group}
    order = [entries[outermost] for outermost in inner if outermost not in wrapped]
    for entry in order:
        order += inner.get(entry.fact.id, ())
    standing: dict[bytes, list[CountedStep]] = {}
    for entry in reversed(order):
        below = [call for child in inner.get(entry.fact.id, ()) for call in standing.pop(child.fact.id)]
        keeps_call = not below or (entry.usage and not any(call.usage for call in below))
        if len(below) == 1 and entry.usage and below[0].usage and _tells_more(entry.usage, below[0].usage):
            keeps_call = True
        standing[entry.fact.id] = [entry] if keeps_call else below
        for call in below:
            call.model = call.model or entry.model
        for repeat in below if keeps_call else [entry]:
            repeat.usage, repeat.is_model_call = None, False


def _detail(usage: Usage | None) -> tuple[bool, int]:
    counts = (usage.input, usage.output, usage.cache_read, usage.cache_write, usage.reasoning) if usage else ()
    return bool(usage and usage.cost is not None), sum(map(bool, counts))


def _tells_more(outer: Usage, inner: Usage) -> bool:
    return outer.output == inner.output and _detail(outer) > _detail(inner)


def _fold_twins(calls: list[CountedStep]) -> None:
    """Two libraries can each make a span for one call, side by side.

    A shared response id shows it. Without one, the same tokens at the same time from another library do.
    """
    groups: dict[object, list[CountedStep]] = defaultdict(list)
    for call in calls:
        if call.step.response_id:
            groups[call.step.response_id].append(call)
    for call in calls:
        if call.usage:
            groups[call.usage.input, call.usage.output].append(call)
    for key, group in groups.items():
        by_id = isinstance(key, str)
        if len(group) < 2 or not (by_id or len({call.step.scope for call in group}) > 1):
            continue
        # Sorted by start, so a twin is among the last few. Each holds the libraries it already stands for.
        recent: list[tuple[CountedStep, set[str]]] = []
        for call in (call for call in group if call.is_model_call):
            for index, (other, scopes) in enumerate(recent):
                if _are_twins(other, call, call.step.scope not in scopes, by_id):
                    kept, repeat = (call, other) if _detail(call.usage) > _detail(other.usage) else (other, call)
                    repeat.usage, repeat.is_model_call = None, False
                    recent[index] = kept, scopes | {call.step.scope}
                    break
            else:
                recent = [*recent[-255:], (call, {call.step.scope})]


def _are_twins(first: CountedStep, second: CountedStep, is_other_library: bool, by_id: bool) -> bool:
    overlap = second.fact.start <= first.fact.end and first.fact.start <= second.fact.end
    if by_id:
        # Some local servers and mocks give every response the same id.
        same_tokens = not (first.usage and second.usage) or first.usage.output == second.usage.output
        return same_tokens and (is_other_library or (overlap and first.usage == second.usage))
    return overlap and is_other_library and not (first.step.response_id and second.step.response_id)


def _fold_parents(entries: dict[bytes, CountedStep], facts: Mapping[bytes, Fact]) -> None:
    """An agent's span repeats the sum below it, so its usage counts only when nothing under it has any."""
    covered: set[bytes] = set()
    orphans = []
    for entry in entries.values():
        if entry.usage:
            top = [entry.fact, *ancestors(entry.fact, facts, covered)][-1]
            if top.parent and top.parent not in facts:
                orphans.append((entry.fact.start, top.parent))
    for entry in entries.values():
        if entry.usage and not entry.is_model_call:
            # A span between the two may be missing, so a call that hangs loose in its time is under it too.
            at = bisect_left(orphans, (entry.fact.start, b""))
            entry.is_loose = entry.fact.id not in covered
            if not entry.is_loose or any(
                entry.fact.start < start < entry.fact.end and parent != _top(entry.fact, facts).parent
                for start, parent in orphans[at : at + 8]
            ):
                entry.usage = None


def _top(fact: Fact, facts: Mapping[bytes, Fact]) -> Fact:
    return [fact, *ancestors(fact, facts, set())][-1]


def _fold_nested_tools(entries: dict[bytes, CountedStep]) -> None:
    """A framework's tool span around an MCP client's, and that around the server's, are one execution."""
    outermost: dict[bytes, CountedStep] = {}
    for entry in entries.values():
        parent = entries.get(entry.fact.parent)
        if not entry.is_tool_call or not parent or parent.step.operation != sc.EXECUTE_TOOL:
            continue
        outer = outermost.get(parent.fact.id, parent)
        # A framework may put the server's name before the tool's.
        if outer is not entry and outer.step.tool_name.endswith(entry.step.tool_name):
            entry.is_tool_call, outer.error, outermost[entry.fact.id] = False, outer.error or entry.error, outer
