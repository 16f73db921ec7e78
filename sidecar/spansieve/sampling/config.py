"""The `sampling` section. Policies are written as for the Collector's `tail_sampling` processor."""

import re
from typing import Annotated, Literal, Self, get_args

from pydantic import ConfigDict, Field, field_validator, model_validator

from spansieve.base.settings import AnyCase, Seconds, Section
from spansieve.runs.expected import ExpectedError


class _Settings(Section):
    model_config = ConfigDict(coerce_numbers_to_str=True)


class Latency(_Settings):
    threshold_ms: int = Field(0, ge=0)
    upper_threshold_ms: int = Field(0, ge=0)


class StatusCode(_Settings):
    status_codes: list[Annotated[Literal["ok", "error", "unset"], AnyCase]] = Field(min_length=1)


class Probabilistic(_Settings):
    sampling_percentage: float = Field(ge=0, le=100)
    # Accepted so that a pasted block loads. Consistent sampling has no salt.
    hash_salt: str = ""
    by: Annotated[Literal["trace", "conversation"], AnyCase] = "trace"


class Attribute(_Settings):
    key: str
    invert_match: bool = False


class NumericAttribute(Attribute):
    min_value: int = 0
    max_value: int = 0

    @model_validator(mode="after")
    def _bounded(self) -> Self:
        if not (self.min_value or self.max_value):
            raise ValueError("set min_value or max_value: 0 means no bound")
        return self


class StringAttribute(Attribute):
    values: list[str]
    enabled_regex_matching: bool = False
    cache_max_size: int = 0

    @model_validator(mode="after")
    def _compiles(self) -> Self:
        try:
            for value in self.values if self.enabled_regex_matching else ():
                re.compile(value)
        except re.error as error:
            raise ValueError(f"values holds a bad regular expression: {error}") from None
        return self


class BooleanAttribute(Attribute):
    value: bool = False


class SpanCount(_Settings):
    min_spans: int = Field(0, ge=0)
    max_spans: int = Field(0, ge=0)


class RateLimiting(_Settings):
    spans_per_second: int = Field(ge=0)
    burst_capacity: int = Field(0, ge=0)


class BytesLimiting(_Settings):
    bytes_per_second: int = Field(ge=0)
    burst_capacity: int = Field(0, ge=0)


class TraceState(_Settings):
    key: str
    values: list[str]


class OttlCondition(_Settings):
    error_mode: Annotated[Literal["ignore", "silent", "propagate"], AnyCase] = "propagate"
    span: list[str] = []
    spanevent: list[str] = []

    @model_validator(mode="after")
    def _supported(self) -> Self:
        from spansieve.sampling.ottl import compile_condition  # the parser is slow to import, and rarely needed

        if not (self.span or self.spanevent):
            raise ValueError("set span or spanevent")
        for context in ("span", "spanevent"):
            for condition in getattr(self, context):
                compile_condition(condition, context)
        return self


class And(_Settings):
    and_sub_policy: list["PolicyConfig"] = Field(min_length=1)


class Not(_Settings):
    not_sub_policy: "PolicyConfig"


class Drop(_Settings):
    drop_sub_policy: list["PolicyConfig"] = Field(min_length=1)


class RateAllocation(_Settings):
    policy: str
    percent: float = Field(0, ge=0, le=100)


class Composite(_Settings):
    max_total_spans_per_second: int = Field(ge=0)
    policy_order: list[str] = []
    composite_sub_policy: list["PolicyConfig"] = Field(min_length=1)
    rate_allocation: list[RateAllocation] = []


class Cost(_Settings):
    min_usd: float = Field(ge=0)


class Tokens(_Settings):
    min_tokens: int = Field(ge=0)
    kind: Annotated[Literal["total", "input", "output"], AnyCase] = "total"


class StepCount(_Settings):
    min_steps: int = Field(ge=1)


class ToolLoop(_Settings):
    min_repeats: int = Field(3, ge=2)


class FinishReason(_Settings):
    reasons: list[str] = ["length", "content_filter"]


class ScorePolicy(_Settings):
    name: str | None = None
    below: float | None = None
    above: float | None = None
    labels: list[str] = []


class FirstRuns(_Settings):
    per_minute: int = Field(30, ge=0)


class NoSettings(_Settings):
    pass


PolicyType = Literal[
    "always_sample", "latency", "status_code", "probabilistic", "numeric_attribute", "string_attribute",
    "boolean_attribute", "span_count", "rate_limiting", "bytes_limiting", "trace_state", "trace_flags",
    "ottl_condition", "and", "not", "drop", "composite",
    "cost", "tokens", "step_count", "tool_loop", "finish_reason", "score", "first_runs",
]  # fmt: skip


class PolicyConfig(_Settings):
    """A policy's settings stand under a key that is its type."""

    name: str = ""
    type: Annotated[PolicyType, AnyCase]

    always_sample: NoSettings = NoSettings()
    latency: Latency | None = None
    status_code: StatusCode | None = None
    probabilistic: Probabilistic | None = None
    numeric_attribute: NumericAttribute | None = None
    string_attribute: StringAttribute | None = None
    boolean_attribute: BooleanAttribute | None = None
    span_count: SpanCount | None = None
    rate_limiting: RateLimiting | None = None
    bytes_limiting: BytesLimiting | None = None
    trace_state: TraceState | None = None
    trace_flags: NoSettings = NoSettings()
    ottl_condition: OttlCondition | None = None
    and_: And | None = Field(None, alias="and")
    not_: Not | None = Field(None, alias="not")
    drop: Drop | None = None
    composite: Composite | None = None
    cost: Cost | None = None
    tokens: Tokens | None = None
    step_count: StepCount | None = None
    tool_loop: ToolLoop = ToolLoop()
    finish_reason: FinishReason = FinishReason()
    score: ScorePolicy = ScorePolicy()
    first_runs: FirstRuns = FirstRuns()

    @property
    def settings(self) -> Section | None:
        settings: Section | None = getattr(self, f"{self.type}_" if self.type in ("and", "not") else self.type)
        return settings

    @property
    def title(self) -> str:
        return self.name or self.type

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.settings is None:
            raise ValueError(f"a policy of type {self.type} needs its settings under '{self.type}'")
        if stray := {name.rstrip("_") for name in self.model_fields_set} & set(get_args(PolicyType)) - {self.type}:
            raise ValueError(f"'{min(stray)}' has no effect on a policy of type {self.type}")
        nested = (
            *(self.and_.and_sub_policy if self.and_ else ()),
            *([self.not_.not_sub_policy] if self.not_ else ()),
            *(self.drop.drop_sub_policy if self.drop else ()),
            *(self.composite.composite_sub_policy if self.composite else ()),
        )
        if any(policy.type == "drop" for policy in nested):
            raise ValueError("drop cannot be a sub-policy")
        return self


DEFAULT_POLICIES = [
    {"name": "tool_loop", "type": "tool_loop"},
    {"name": "cut_off", "type": "finish_reason"},
    {"name": "failing_score", "type": "score"},
    {"name": "first_runs", "type": "first_runs"},
    {"name": "baseline", "type": "probabilistic", "probabilistic": {"sampling_percentage": 5}},
]


class SamplingConfig(Section):
    decision_wait: Seconds = 120
    rescue_window: Seconds = 3600
    policies: list[PolicyConfig] = Field(DEFAULT_POLICIES, validate_default=True)
    expected_errors: list[ExpectedError] = []

    @field_validator("policies")
    @classmethod
    def _distinct(cls, policies: list[PolicyConfig]) -> list[PolicyConfig]:
        names = [policy.name for policy in policies if policy.name]
        if twice := {name for name in names if names.count(name) > 1}:
            raise ValueError(f"two policies are named {min(twice)}")
        return policies
