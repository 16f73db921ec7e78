"""Replaying recorded runs against a candidate prompt or model. No tool is ever executed."""

from spansieve.datasets.case import Case, Expect
from spansieve.replay.candidate import Answer, Candidate, CandidateError, Request, ToolCall
from spansieve.replay.endpoint import Endpoint
from spansieve.replay.gating import CaseResult, GateResult, gate
from spansieve.replay.judging import JudgeResult
from spansieve.replay.recorded import add_to_dataset, judge, load_dataset, load_run
from spansieve.replay.steps import Changes, StepResult, replay

__all__ = [
    "Answer",
    "Candidate",
    "CandidateError",
    "Case",
    "CaseResult",
    "Changes",
    "Endpoint",
    "Expect",
    "GateResult",
    "JudgeResult",
    "Request",
    "StepResult",
    "ToolCall",
    "add_to_dataset",
    "gate",
    "judge",
    "load_dataset",
    "load_run",
    "replay",
]
