"""Which runs. Every value reaches ClickHouse as a parameter, never as SQL."""

import re
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from spansieve.base.errors import UserError
from spansieve.base.settings import AnyCase, Section, parse_duration

Model = TypeVar("Model", bound=BaseModel)

_SCORE = re.compile(r"([\w.:/ -]+?)\s*(?:(<=|>=|<|>|=)\s*(-?\d+(?:\.\d+)?))?")
# By its `task_success` score where it has one.
FAILED = "ifNull(TaskSuccess < 0.5, HasError OR HasFailingScore)"
_CONDITIONS = {
    "service": ("ServiceName = {}", "String"),
    "version": ("Version = {}", "String"),
    "cohort": ("Cohort = {}", "String"),
    "model": ("has(Models, {})", "String"),
    "tool": ("has(Tools.Name, {})", "String"),
    "conversation": ("ConversationId = {}", "String"),
    "reason": ("if(Kept, KeepReason, 'dropped') = {}", "String"),
    "cause": ("Cause = {}", "String"),
    "error": ("HasError = {}", "Bool"),
    "outcome": (f"if({FAILED}, 'failed', 'successful') = {{}}", "String"),
    "min_cost": ("CostUsd >= {}", "Float64"),
    "max_cost": ("CostUsd <= {}", "Float64"),
}
_SEARCH = """TraceId IN (
    SELECT TraceId FROM otel_traces WHERE {time} AND arrayExists(
        text -> {matches}, arrayConcat([SpanName, StatusMessage], mapValues(SpanAttributes)))
    UNION ALL SELECT TraceId FROM otel_logs WHERE {time} AND arrayExists(
        text -> {matches}, arrayConcat([Body], mapValues(LogAttributes))))"""
# Senders often write text that is not ASCII as JSON escapes.
_MATCHES = """positionCaseInsensitiveUTF8(text, {search:String})
    OR arrayExists(spelling -> position(text, spelling) > 0, {spellings:Array(String)})"""


def moment(text: str) -> float:
    """A time ago, such as 24h, or a date and time, in UTC unless it says otherwise."""
    with suppress(ValueError):
        return max(time.time() - parse_duration(text), 0)
    try:
        parsed = datetime.fromisoformat(text)
    except ValueError:
        raise ValueError("write a time ago, such as 24h or 7d, or a date, such as 2026-03-01T14:00") from None
    return min(max((parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)).timestamp(), 0), 2**32 - 1)


def _time(text: str) -> str:
    moment(text)
    return text


def _score(text: str) -> str:
    if not _SCORE.fullmatch(text):
        raise ValueError("write 'failing', a score's name, or a comparison such as task_success<0.5")
    return text


class RunFilter(Section):
    model_config = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False)

    since: Annotated[str, AfterValidator(_time)] | None = None
    until: Annotated[str, AfterValidator(_time)] | None = None
    service: str | None = None
    version: str | None = None
    cohort: str | None = None
    model: str | None = None
    tool: str | None = None
    conversation: str | None = None
    reason: str | None = None
    cause: str | None = None
    error: bool | None = None
    outcome: Annotated[Literal["failed", "successful"], AnyCase] | None = None
    score: Annotated[str, AfterValidator(_score)] | None = None
    min_cost: float | None = None
    max_cost: float | None = None
    search: str | None = Field(None, max_length=1000)
    _under_former_keys: Sequence[str] = ()

    def searching(self, current: str, *former: str) -> Self:
        """With the search spelled as it is stored under each pseudonym key."""
        redacted = self.model_copy(update={"search": current})
        redacted._under_former_keys = former
        return redacted

    def where(self) -> tuple[str, dict[str, Any]]:
        values = self.model_dump(exclude_none=True)
        conditions = [sql.format(f"{{{name}:{kind}}}") for name, (sql, kind) in _CONDITIONS.items() if name in values]
        period = ["1"]
        for name, sign in (("since", ">="), ("until", "<")):
            if name in values:
                values[name] = int(moment(values[name]))
                period.append(f"Timestamp {sign} toDateTime({{{name}:UInt32}})")
        if self.score == "failing":
            conditions.append("HasFailingScore")
        elif score := _SCORE.fullmatch(self.score or ""):
            values |= {"score": score[1], "bound": float(score[3] or 0)}
            conditions.append("mapContains(Scores, {score:String})")
            conditions += [f"Scores[{{score:String}}] {score[2]} {{bound:Float64}}"] if score[2] else []
        if self.search:
            foreign = (text for text in (self.search, *self._under_former_keys) if not text.isascii())
            escaped = (text.encode("unicode_escape").decode().replace("\\x", "\\u00") for text in foreign)
            values["spellings"] = [*self._under_former_keys, *escaped]
            conditions.append(_SEARCH.format(time=" AND ".join(period[:2] if self.since else ["1"]), matches=_MATCHES))
        return " AND ".join(period + conditions), values


def parse(model: type[Model], values: Mapping[str, Any]) -> Model:
    """An empty field of a form is no value."""
    try:
        return model.model_validate({key: value for key, value in values.items() if value not in ("", None)})
    except ValidationError as error:
        problems = (
            ": ".join(
                filter(None, [".".join(map(str, detail["loc"][:1])), detail["msg"].removeprefix("Value error, ")])
            )
            for detail in error.errors()
        )
        raise UserError("; ".join(problems).replace("Extra inputs are not permitted", "unknown field")) from None
