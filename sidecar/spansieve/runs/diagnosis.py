"""The likely causes of a bad run, most likely first: its tools, its context, its plan, and only then the model."""

from collections.abc import Iterator
from typing import NamedTuple

from spansieve.otlp import semconv as sc
from spansieve.runs.facts import CONTEXT, Fact, in_order
from spansieve.runs.run import Run, is_failing

_LOOP = 3
_MAX_EVIDENCE = 100


class Cause(NamedTuple):
    area: str
    name: str
    summary: str
    # The records that show it.
    evidence: list[Fact]


def diagnose(run: Run) -> list[Cause]:
    causes = [*_tools(run), *_context(run), *_planning(run), *_model_calls(run)]
    if not causes and (failed := [fact for fact in run.facts.values() if fact.error]):
        first = min(failed, key=lambda fact: fact.end)
        causes.append(
            Cause(
                "application",
                "error",
                f"The application failed with {first.error}, outside any tool or model call.",
                [first],
            )
        )
    if not causes and (failing := [score.name for score in run.scores if is_failing(score)]):
        summary = f"It failed on {failing[0]} with no fault in its tools, context or plan, which leaves the model."
        causes.append(
            Cause("model", "model", summary, [entry.fact for entry in run.entries if entry.is_model_call][-1:])
        )
    return causes


def _tools(run: Run) -> Iterator[Cause]:
    failed: dict[tuple[str, bool], list[Fact]] = {}
    last = {name: tool.last for name, tool in run.tools.by_name.items()}
    for use in sorted(run.tools.failed, key=lambda use: in_order(use.fact)):
        failed.setdefault((use.name, use.has_bad_arguments), []).append(use.fact)
    # A failure from which the run never recovered is the likelier cause.
    for (name, bad_arguments), facts in sorted(failed.items(), key=lambda item: not last[item[0][0]].failed):
        tool, times = name or "A tool", "" if len(facts) == 1 else f" {len(facts)} times"
        what = f"{tool} refused the model's arguments{times}." if bad_arguments else f"{tool} failed{times}."
        outcome = "" if last[name].failed else " A later call succeeded."
        yield Cause("tool", "bad_arguments" if bad_arguments else "broken_tool", what + outcome, facts)


def _context(run: Run) -> Iterator[Cause]:
    if empty := [entry.fact for entry in run.entries if entry.step.documents == 0]:
        yield Cause("context", "empty_retrieval", "A retrieval found no documents.", empty)
    if too_long := [fact for fact in run.facts.values() if fact.cause == CONTEXT]:
        yield Cause("context", "cut_off", "The input did not fit the model's context window.", too_long)
    if stopped := [entry.fact for entry in run.entries if "length" in entry.step.finish_reasons]:
        yield Cause("context", "cut_off", "The model ran out of tokens, and its answer stops short.", stopped)
    if cut := [entry.fact for entry in run.entries if entry.step.is_cut_off]:
        summary = (
            "The recorded input is cut off. A length limit in the SDK does that, and the model may have seen it all."
        )
        yield Cause("context", "cut_off", summary, cut)


def _planning(run: Run) -> Iterator[Cause]:
    if len(uses := run.tools.most_repeated) >= _LOOP:
        summary = f"{uses[0].name} was called {len(uses)} times with the same arguments."
        yield Cause("planning", "loop", summary, [use.fact for use in uses[:_MAX_EVIDENCE]])
    generations = [e for e in run.entries if e.step.operation in sc.GENERATIONS and not e.fact.is_log]
    # A trace that is nothing but one model call has its tools in other traces.
    if generations and run.head.is_root and run.head.id != generations[0].fact.id:
        last = generations[-1]
        asked = [name for name in last.step.asked if name not in ("final_result", "final_answer")]
        if asked and not any(entry.is_tool_call and entry.fact.start >= last.fact.start for entry in run.entries):
            yield Cause(
                "planning", "unanswered_call", f"The run ended on a call to {asked[0]} that got no answer.", [last.fact]
            )


def _model_calls(run: Run) -> Iterator[Cause]:
    calls = [entry for entry in run.entries if entry.step.operation in sc.MODEL_CALLS]
    if failed := [entry for entry in calls if entry.error and entry.fact.cause != CONTEXT]:
        yield Cause(
            "model", "provider_error", f"A model call failed with {failed[0].error}.", [entry.fact for entry in failed]
        )
    if filtered := [entry.fact for entry in calls if "content_filter" in entry.step.finish_reasons]:
        yield Cause("model", "filtered", "The model refused, or a content filter stopped its answer.", filtered)
