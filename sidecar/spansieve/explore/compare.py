"""Two sets of runs side by side, with 95% confidence intervals, the largest differences first."""

import math
from typing import Any, NamedTuple

from spansieve.explore.filters import RunFilter
from spansieve.store.reader import Reader

Row = dict[str, Any]

_Z = 1.96
# Name, unit, a run's value, and its weight.
_MEASURES = (
    ("Task success", "rate", "TaskSuccess", "TaskSuccessWeight"),
    ("Runs with an error", "rate", "HasError", "1"),
    ("Retrieval hit rate", "rate", "RetrievalHits / nullIf(Retrievals, 0)", "Retrievals"),
    ("Turns", "count", "ModelCalls", "1"),
    ("Tool calls", "count", "arraySum(Tools.Calls)", "1"),
    ("Cost", "usd", "CostUsd", "1"),
    ("Latency", "seconds", "Duration / 1e9", "1"),
)


class Sums(NamedTuple):
    weight: float
    squared_weight: float
    total: float
    squares: float

    @property
    def mean(self) -> float:
        return self.total / self.weight

    @property
    def size(self) -> float:
        """Kish's effective sample size: unequal weights tell less than their number suggests."""
        return self.weight**2 / self.squared_weight

    @property
    def variance(self) -> float:
        return max(self.squares / self.weight - self.mean**2, 0) * self.size / max(self.size - 1, 1e-9)

    def interval(self, is_rate: bool) -> tuple[float, float]:
        mean, size = self.mean, self.size
        if is_rate:  # Wilson's, which stays sensible at 0% and 100%
            centre, scale = mean + _Z**2 / (2 * size), 1 + _Z**2 / size
            half = _Z * math.sqrt(max(mean * (1 - mean), 0) / size + _Z**2 / (4 * size**2))
            return (centre - half) / scale, (centre + half) / scale
        # Fisher's expansion of Student's t around the normal quantile.
        freedom = max(size - 1, 1)
        t = _Z + 2.372 / freedom + 2.823 / freedom**2 + 2.556 / freedom**3 + 3 / freedom**4
        return mean - t * math.sqrt(self.variance / size), mean + t * math.sqrt(self.variance / size)


def _sums(reader: Reader, wanted: RunFilter) -> tuple[int, dict[tuple[str, str], Sums]]:
    where, values = wanted.where()
    columns = []
    for place, (_, _, value, weight) in enumerate(_MEASURES):
        known, x = f"{weight} * isNotNull({value})", f"toFloat64(ifNull({value}, 0))"
        terms = (known, f"{known} * {weight}", f"{weight} * {x}", f"{weight} * {x} * {x}")
        columns.append(f"[{', '.join(f'toFloat64(sum({term}))' for term in terms)}] AS m{place}")
    (row,) = reader.rows(f"SELECT count() AS runs, {', '.join(columns)} FROM genai_runs WHERE {where}", values)
    sums = {(name, unit): Sums(*row[f"m{place}"]) for place, (name, unit, _, _) in enumerate(_MEASURES)}
    tools = reader.rows(
        "SELECT Tools.Name AS tool, sum(Tools.Calls) AS total, sum(Tools.Calls * Tools.Calls) AS squares"
        f" FROM (SELECT Tools.Name, Tools.Calls FROM genai_runs WHERE {where})"
        " ARRAY JOIN Tools.Name, Tools.Calls GROUP BY tool",
        values,
    )
    runs = row["runs"]
    return runs, sums | {
        (f"Calls to {tool['tool']}", "count"): Sums(runs, runs, tool["total"], tool["squares"]) for tool in tools
    }


def compare(reader: Reader, first: RunFilter, second: RunFilter) -> Row:
    (a_runs, a_sums), (b_runs, b_sums) = _sums(reader, first), _sums(reader, second)
    rows: list[Row] = []
    for name, unit in a_sums | b_sums:
        a, b = (
            a_sums.get((name, unit), Sums(a_runs, a_runs, 0, 0)),
            b_sums.get((name, unit), Sums(b_runs, b_runs, 0, 0)),
        )
        if a.weight and b.weight:
            rows.append({"measure": name, "unit": unit} | _difference(a, b, unit == "rate"))
    rows.sort(key=lambda row: (not row["is_clear"], -row["effect"], row["measure"]))
    return {"a_runs": a_runs, "b_runs": b_runs, "measures": rows[:50]}


def _difference(a: Sums, b: Sums, is_rate: bool) -> Row:
    difference, spread = b.mean - a.mean, math.sqrt((a.variance + b.variance) / 2)
    row = {"a": a.mean, "b": b.mean, "difference": difference, "low": None, "high": None, "is_clear": False}
    if is_rate or min(a.size, b.size) >= 2:
        # Newcombe's way to join two intervals into one for their difference.
        (a_low, a_high), (b_low, b_high) = a.interval(is_rate), b.interval(is_rate)
        low = difference - math.hypot(b.mean - b_low, a_high - a.mean)
        high = difference + math.hypot(b_high - b.mean, a.mean - a_low)
        row |= {"low": low, "high": high, "is_clear": low > 1e-12 or high < -1e-12}
    # In standard deviations, so that dollars and seconds can be ranked together.
    return row | {"effect": min(abs(difference) / max(spread, 1e-9), 1e6)}
