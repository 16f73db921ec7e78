"""Replaying a dataset against a candidate, and deciding whether it may ship."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal
from xml.etree import ElementTree

from spansieve.base.errors import UserError
from spansieve.datasets.case import Case
from spansieve.replay.candidate import Answer, Candidate, CandidateError, answer_of
from spansieve.replay.judging import grade
from spansieve.replay.steps import Changes, replay

Status = Literal["passed", "fixed", "still failing", "regressed", "error"]

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


@dataclass(frozen=True)
class CaseResult:
    """`status` sets the candidate against the recorded run, each judged by the case's expectation."""

    case: Case
    status: Status
    reasons: list[str]


@dataclass(frozen=True)
class GateResult:
    results: list[CaseResult]
    min_pass_rate: float

    def count(self, *statuses: Status) -> int:
        return sum(result.status in statuses for result in self.results)

    @property
    def pass_rate(self) -> float | None:
        """Over the cases that got answers."""
        answered = len(self.results) - self.count("error")
        return self.count("passed", "fixed") / answered if answered else None

    @property
    def passed(self) -> bool:
        """Never with an error, and never with no cases."""
        return not self.count("error") and self.pass_rate is not None and self.pass_rate >= self.min_pass_rate

    def junit_xml(self, name: str = "spansieve") -> bytes:
        counts = {
            "tests": len(self.results),
            "failures": self.count("regressed", "still failing"),
            "errors": self.count("error"),
        }
        root = ElementTree.Element("testsuites")
        suite = ElementTree.SubElement(root, "testsuite", {key: str(value) for key, value in counts.items()}, name=name)
        for result in self.results:
            title = _NOT_XML.sub("?", f"{result.case.name} {result.case.trace_id}".strip())
            case = ElementTree.SubElement(suite, "testcase", classname=name, name=title)
            if result.status not in ("passed", "fixed"):
                problem = ElementTree.SubElement(
                    case, "error" if result.status == "error" else "failure", message=result.status
                )
                problem.text = _NOT_XML.sub("?", "\n".join(result.reasons))
        return bytes(ElementTree.tostring(root, "utf-8", xml_declaration=True))


def gate(
    cases: Iterable[Case],
    candidate: Candidate,
    changes: Changes | None = None,
    *,
    judge: Candidate | None = None,
    repeat: int = 1,
    min_pass_rate: float = 1.0,
) -> GateResult:
    """A case passes only if each of its tries does. `judge` grades the cases that have a criterion."""
    return GateResult([_check(case, candidate, changes, judge, repeat) for case in cases], min_pass_rate)


def _check(
    case: Case, candidate: Candidate, changes: Changes | None, judge: Candidate | None, repeat: int
) -> CaseResult:
    if case.expect.criterion and judge is None:
        raise UserError(f"the case {case.trace_id} has a criterion, so it needs a judge")
    steps = replay(case, candidate, changes, repeat=repeat)
    if errors := [line for step in steps for item in step.tries if item.outcome == "error" for line in item.details]:
        return CaseResult(case, "error", list(dict.fromkeys(errors)))
    reasons = [
        "; ".join([f"step {step.number}: {item.outcome}", *(item.details or [str(item.answer)[:200]])])
        for step in steps
        for item in step.tries
        if case.expect.wants_same and item.outcome != "same"
    ]
    try:
        for tries in zip(*(step.tries for step in steps), strict=True):
            reasons += _breaches(case, [item.answer for item in tries if item.answer], judge)
        failed_before = any(_breaches(case, [answer_of(call.output) for call in case.calls], judge))
    except CandidateError as error:
        return CaseResult(case, "error", [str(error)])
    if reasons:
        return CaseResult(case, "still failing" if failed_before else "regressed", list(dict.fromkeys(reasons)))
    return CaseResult(case, "fixed" if failed_before else "passed", [])


def _breaches(case: Case, answers: Sequence[Answer], judge: Candidate | None) -> Iterator[str]:
    expect, called = (
        case.expect,
        [(number, call) for number, answer in enumerate(answers, 1) for call in answer.tool_calls],
    )
    yield from (f"step {number} calls {call}" for number, call in called if call.name in expect.must_not_call)
    yield from (f"no step calls {name}" for name in expect.must_call if all(call.name != name for _, call in called))
    if expect.criterion and judge:
        score, explanation = grade(judge, expect.criterion, case, answers)
        if score < 0.5:
            yield f"the criterion is not met: {explanation}"
