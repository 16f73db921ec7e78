"""Replaying a case, and telling how each decision differs from the recorded one."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from spansieve.base.errors import UserError
from spansieve.base.json_values import dumps, structure
from spansieve.datasets.case import Call, Case, Message
from spansieve.replay.candidate import (
    Answer,
    Candidate,
    CandidateError,
    ToolCall,
    answer_of,
    ask,
    request_of,
    tool_call_of,
)

Outcome = Literal["same", "arguments differ", "different tool", "answered instead", "refused", "error"]

_REFUSAL = re.compile(
    r"(?i)\W*(?:(?:I'?m |I am )?sorry\W+(?:but )?)?"
    r"I (?:can(?:no|['’])t|won['’]t|am unable to|['’]m unable to) (?:help|assist|comply|do that)"
    r"|\W*(?:很?抱歉|对不起)\W*我(?:不能|无法)(?:帮|协助)"
)
# In `follow`, how many turns a candidate may take beyond the recorded number.
_SPARE_TURNS = 5


@dataclass(frozen=True)
class Changes:
    """What to put in place of the record's own. Tools are in the conventions' shape: name, description, parameters."""

    system_prompt: str | None = None
    tools: list[dict[str, Any]] | None = None


@dataclass(frozen=True)
class Try:
    outcome: Outcome
    answer: Answer | None = None
    # The differing arguments, the error, or why a followed run stopped.
    details: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class StepResult:
    number: int
    recorded: Answer
    tries: list[Try]

    @property
    def same_rate(self) -> float | None:
        """Over the tries that got an answer."""
        answered = [item.outcome == "same" for item in self.tries if item.outcome != "error"]
        return sum(answered) / len(answered) if answered else None


def _differences(path: str, before: Any, after: Any) -> Iterator[str]:
    if isinstance(before, dict) and isinstance(after, dict):
        for key in before | after:
            yield from _differences(f"{path}.{key}", before.get(key, ...), after.get(key, ...))
    elif before != after or isinstance(before, bool) != isinstance(after, bool):
        yield f"{path}: " + " -> ".join("(absent)" if value is ... else dumps(value) for value in (before, after))


def _is_refusal(answer: Answer) -> bool:
    return answer.refused or bool(not answer.tool_calls and _REFUSAL.match(answer.text))


def judge_step(recorded: Answer, answer: Answer) -> Try:
    """A decision is which tools to call with what, or to answer. Other words for an answer are the same decision."""
    if _is_refusal(answer):
        return Try("same" if _is_refusal(recorded) else "refused", answer)
    if not answer.tool_calls:
        return Try("answered instead" if recorded.tool_calls or _is_refusal(recorded) else "same", answer)
    if Counter(call.name for call in recorded.tool_calls) != Counter(call.name for call in answer.tool_calls):
        return Try("different tool", answer)
    # Parallel calls may come in any order.
    before, after = [], list(answer.tool_calls)
    for call in recorded.tool_calls:
        if twin := next((other for other in after if _is_same_call(call, other)), None):
            after.remove(twin)
        else:
            before.append(call)
    pairs = zip(*(sorted(calls, key=lambda call: call.name) for calls in (before, after)), strict=True)
    details = [line for old, new in pairs for line in _differences(old.name, old.arguments, new.arguments)]
    return Try("arguments differ" if details else "same", answer, details)


def _is_same_call(first: ToolCall, second: ToolCall) -> bool:
    return first.name == second.name and not any(_differences("", first.arguments, second.arguments))


def _try(candidate: Candidate, call: Call, messages: list[Message], recorded: Answer, changes: Changes) -> Try:
    try:
        return judge_step(recorded, ask(candidate, request_of(call, messages, changes.system_prompt, changes.tools)))
    except CandidateError as error:
        return Try("error", None, [str(error)])


def replay(
    case: Case,
    candidate: Candidate,
    changes: Changes | None = None,
    *,
    step: int | None = None,
    repeat: int = 1,
    follow: bool = False,
) -> list[StepResult]:
    """Each step gets its recorded input. With `follow`, the candidate goes on from its own answers instead.

    `step` counts from 1, and is the only step to replay, or the one to follow from.
    """
    changes = changes or Changes()
    if repeat < 1 or not 1 <= (1 if step is None else step) <= len(case.calls):
        raise UserError(f"this run has steps 1 to {len(case.calls)}, and each is tried at least once")
    recorded = [answer_of(call.output) for call in case.calls]
    first = (step or 1) - 1
    tries: dict[int, list[Try]] = {}
    for _ in range(repeat):
        places = [first] if step else range(len(case.calls))
        alone = (
            (place, _try(candidate, case.calls[place], case.calls[place].input, recorded[place], changes))
            for place in places
        )
        for place, made in _followed(case, candidate, first, recorded, changes) if follow else alone:
            tries.setdefault(place, []).append(made)
    return [StepResult(place + 1, recorded[min(place, len(recorded) - 1)], made) for place, made in tries.items()]


def _observations(case: Case) -> list[tuple[ToolCall, Any]]:
    """Each recorded result with the call that it answered, in order."""
    seen: dict[object, tuple[ToolCall, Any]] = {}
    for call in case.calls:
        asked: dict[object, ToolCall] = {}
        for place, message in enumerate(call.input):
            for part in message["parts"]:
                if part.get("type") == "tool_call":
                    asked[part.get("id") or (place, len(asked))] = tool_call_of(part)
                elif (
                    part.get("type") == "tool_call_response"
                    and (key := part.get("id") or next(iter(asked), None)) in asked
                ):
                    seen.setdefault(key, (asked.pop(key), part.get("response")))
    from_spans = [(ToolCall(item.tool, structure(item.arguments) or {}), item.result) for item in case.observations]
    return [
        *seen.values(),
        *(pair for pair in from_spans if not any(_is_same_call(pair[0], call) for call, _ in seen.values())),
    ]


def _followed(
    case: Case, candidate: Candidate, first: int, recorded: list[Answer], changes: Changes
) -> Iterator[tuple[int, Try]]:
    observations, messages = _observations(case), list(case.calls[first].input)
    used: list[ToolCall] = [
        tool_call_of(part) for message in messages for part in message["parts"] if part.get("type") == "tool_call"
    ]
    last = len(case.calls) + _SPARE_TURNS - 1
    for place in range(first, last + 1):
        at = min(place, len(case.calls) - 1)
        made = _try(candidate, case.calls[at], messages, recorded[at], changes)
        calls = list(made.answer.tool_calls) if made.answer else []
        found = [[result for known, result in observations if _is_same_call(known, call)] for call in calls]
        made.details.extend(
            f"stopped: the record has no result for {call}"
            for call, results in zip(calls, found, strict=True)
            if not results
        )
        if calls and all(found) and place == last:
            made.details.append(f"stopped: {_SPARE_TURNS} turns beyond the record")
        yield place, made
        if not made.answer or not calls or not all(found):
            return
        asked: list[dict[str, Any]] = [{"type": "text", "content": made.answer.text}] if made.answer.text else []
        answered = []
        for number, (call, results) in enumerate(zip(calls, found, strict=True)):
            # A call made again gets the result that it got that time.
            result = results[min(sum(_is_same_call(call, other) for other in used), len(results) - 1)]
            used.append(call)
            call_id = f"replay_{place}_{number}"
            asked.append({"type": "tool_call", "id": call_id, "name": call.name, "arguments": call.arguments})
            answered.append({"type": "tool_call_response", "id": call_id, "response": result})
        messages += [{"role": "assistant", "parts": asked}, {"role": "tool", "parts": answered}]
