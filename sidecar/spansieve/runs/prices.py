"""What a model call cost, by genai-prices' tables and the user's own."""

from collections.abc import Mapping
from datetime import UTC, datetime
from decimal import Decimal
from fnmatch import fnmatchcase
from functools import lru_cache

from pydantic import ConfigDict, Field

from spansieve.base.settings import Section
from spansieve.runs.facts import Step, Usage

_PRICED_AS = {
    "azure.ai.openai": "azure",
    "azure.ai.inference": "azure",
    "aws.bedrock": "aws",
    "gcp.gemini": "google",
    "gcp.gen_ai": "google",
    "gcp.vertex_ai": "google",
    "mistral_ai": "mistral",
    "x_ai": "x-ai",
}
# These run a vendor's open model on the user's own hardware, where the vendor's price does not apply.
_SELF_HOSTED = frozenset({"ollama", "vllm", "llama.cpp", "llamacpp", "lmstudio", "gpt4all", "sglang"})
_UNITS = ("input_mtok", "output_mtok", "cache_read_mtok", "cache_write_mtok", "output_reasoning_mtok")
_HALF_HOUR_NS = 1800 * 10**9


class Price(Section):
    """US dollars for a million tokens. Cached tokens cost as input, and reasoning as output, unless set."""

    model_config = ConfigDict(allow_inf_nan=False)

    input: float = Field(ge=0)
    output: float = Field(0, ge=0)
    cache_read: float | None = Field(None, ge=0)
    cache_write: float | None = Field(None, ge=0)
    reasoning: float | None = Field(None, ge=0)
    per_call: float = Field(0, ge=0)

    def of(self, usage: Usage) -> float:
        cache_read, cache_write = usage.cache_read or 0, usage.cache_write or 0
        reasoning = min(usage.reasoning or 0, usage.output or 0)
        dollars = self.per_call + 1e-6 * (
            max((usage.input or 0) - cache_read - cache_write, 0) * self.input
            + cache_read * (self.input if self.cache_read is None else self.cache_read)
            + cache_write * (self.input if self.cache_write is None else self.cache_write)
            + ((usage.output or 0) - reasoning) * self.output
            + reasoning * (self.output if self.reasoning is None else self.reasoning)
        )
        return round(dollars, 12)


# Each price applies above its number of input tokens. Highest first.
_Tiers = list[tuple[int, Price]]


class Prices:
    """genai-prices takes 160 µs a call, so each model's rates are looked up once."""

    def __init__(self, own: Mapping[str, Price]) -> None:
        self._own = {pattern.lower(): price for pattern, price in own.items()}
        self._tiers = lru_cache(maxsize=4096)(self._look_up)

    def cost(self, step: Step, usage: Usage, time_ns: int) -> float | None:
        tiers = self._tiers(step.provider, step.response_model, step.request_model, time_ns // _HALF_HOUR_NS)
        return next((price.of(usage) for above, price in tiers if (usage.input or 0) > above), None)

    def _look_up(self, provider: str, response_model: str, request_model: str, half_hour: int) -> _Tiers:
        models = [model.lower() for model in (response_model, request_model) if model]
        for pattern, price in self._own.items():
            if any(fnmatchcase(name, pattern) for model in models for name in (model, f"{provider}/{model}")):
                return [(-1, price)]
        if provider in _SELF_HOSTED:
            return []
        time = datetime.fromtimestamp(half_hour * 1800, UTC)
        for model in models:
            router, _, bare = model.rpartition("/")
            routed = [] if router in _SELF_HOSTED else [(router, bare), ("", bare)]
            for provider_id, name in [(_PRICED_AS.get(provider, provider), model), *routed]:
                if (tiers := _published(provider_id, name, time)) is not None:
                    return tiers
        return []


def _published(provider_id: str, model: str, time: datetime) -> _Tiers | None:
    """None for a model that the provider does not list. No tiers for one that it lists without token prices."""
    # The tables take half a second to import, and only workers need them.
    from genai_prices.data_snapshot import get_snapshot
    from genai_prices.types import TieredPrices

    try:
        rates = get_snapshot().find_provider_model(model, None, provider_id or None, None)[1].get_prices(time)
    except LookupError:
        return None
    listed: list[Decimal | TieredPrices | None] = [getattr(rates, unit, None) for unit in _UNITS]
    if listed[0] is None and listed[1] is None:
        return []
    starts = {tier.start for rate in listed if isinstance(rate, TieredPrices) for tier in rate.tiers}

    def above(start: int, rate: Decimal | TieredPrices | None) -> float | None:
        if isinstance(rate, TieredPrices):
            rate = next((tier.price for tier in reversed(rate.tiers) if tier.start <= start), rate.base)
        return None if rate is None else float(rate)

    per_call = (above(-1, getattr(rates, "requests_kcount", None)) or 0) / 1000
    names = ("input", "output", "cache_read", "cache_write", "reasoning")
    return [
        (
            start,
            Price.model_validate(
                {"input": 0, "per_call": per_call}
                | {
                    name: value
                    for name, rate in zip(names, listed, strict=True)
                    if (value := above(start, rate)) is not None
                }
            ),
        )
        for start in sorted({-1, *starts}, reverse=True)
    ]
