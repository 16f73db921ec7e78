"""A run as a test case: what each model call saw and said, and what should happen."""

from collections.abc import Mapping
from typing import Any

import msgspec

from spansieve.base.errors import UserError
from spansieve.otlp import semconv as sc

FORMAT = 1

Message = dict[str, Any]


class Expect(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """With nothing set, a candidate should make the recorded decisions."""

    must_call: tuple[str, ...] = ()
    must_not_call: tuple[str, ...] = ()
    criterion: str = ""
    same: bool = False

    @property
    def wants_same(self) -> bool:
        return self.same or not (self.must_call or self.must_not_call or self.criterion)


class Call(msgspec.Struct, frozen=True):
    """One model call. Messages are in the conventions' `parts` shape."""

    span_id: str
    model: str
    system: list[dict[str, Any]]
    input: list[Message]
    output: list[Message]
    tools: list[dict[str, Any]] = []
    parameters: dict[str, str] = {}


class Observation(msgspec.Struct, frozen=True):
    tool: str
    arguments: Any
    result: Any


class Case(msgspec.Struct, frozen=True, kw_only=True):
    """One line of a dataset. A new field needs a default, and any other change a new `format`."""

    format: int = FORMAT
    trace_id: str
    name: str = ""
    time: str = ""
    conversation_id: str = ""
    user_id: str = ""
    expect: Expect = Expect()
    calls: list[Call]
    # From tool spans. The results in later prompts come first, being what the model really saw.
    observations: list[Observation] = []


class NoContentError(UserError):
    pass


def case_of(run: Mapping[str, Any], expect: Expect) -> Case:
    """`run` is the explorer's view of one run."""
    generations = [step for step in run["steps"] if step.get("operation") in sc.GENERATIONS and step.get("messages")]
    whole = [
        step
        for step in generations
        if step["messages"]["input"] and any(m["parts"] for m in step["messages"]["output"])
    ]
    if not whole:
        why = (
            "a length limit cut its messages off"
            if any(step["messages"]["cut_off"] for step in generations)
            else "it was recorded without content"
        )
        why = why if run["kept"] else "it was dropped, so it has no content"
        raise NoContentError(f"run {run['trace_id']} cannot be replayed: {why}")
    # Where two spans tell of one call, one stands in the other or beside it.
    wrappers = {step["parent_span_id"] for step in whole}
    calls: list[Call] = []
    reached = -1.0
    for step in sorted((step for step in whole if step["span_id"] not in wrappers), key=lambda step: step["start"]):
        messages = step["messages"]
        if not (calls and step["start"] < reached and calls[-1].input == messages["input"]):
            calls.append(
                Call(
                    step["span_id"],
                    step["model"],
                    messages["system"],
                    messages["input"],
                    messages["output"],
                    messages["tools"],
                    step["parameters"],
                )
            )
            reached = step["start"] + step["seconds"]
    used = (step for step in run["steps"] if step.get("arguments") is not None and step.get("result") is not None)
    return Case(
        trace_id=run["trace_id"],
        name=run["name"],
        time=run["time"],
        conversation_id=run["conversation_id"],
        user_id=run["user_id"],
        expect=expect,
        calls=calls,
        observations=[Observation(step["tool"], step["arguments"], step["result"]) for step in used],
    )
