"""Two sets of runs side by side, with 95% confidence intervals, the largest differences first."""

import math
import re
from typing import Any, NamedTuple

from spansieve.query.filters import RunFilter
from spansieve.sinks.clickhouse.reader import Reader, Row

_Z = 1.96
_PARAMETER = re.compile(r"(?<=\{)(?=\w+:)")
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


def _sums(reader: Reader, first: RunFilter, second: RunFilter) -> list[tuple[int, dict[tuple[str, str], Sums]]]:
    """Both sets in one pass: runs are grouped by the sets that they are in, and a set's groups add up."""
    flags = []
    values: dict[str, Any] = {}
    for side, wanted in (("a", first), ("b", second)):
        where, own = wanted.where()
        flags.append(f"ifNull({_PARAMETER.sub(side + '_', where)}, 0) AS in_{side}")
        values |= {f"{side}_{name}": value for name, value in own.items()}
    columns = []
    for place, (_, _, value, weight) in enumerate(_MEASURES):
        known, x = f"{weight} * isNotNull({value})", f"toFloat64(ifNull({value}, 0))"
        terms = (known, f"{known} * {weight}", f"{weight} * {x}", f"{weight} * {x} * {x}")
        columns.append(f"[{', '.join(f'toFloat64(sum({term}))' for term in terms)}] AS m{place}")
    select, source = f"SELECT {', '.join(flags)},", "FROM genai_runs WHERE in_a OR in_b"
    groups = reader.rows(f"{select} count() AS runs, {', '.join(columns)} {source} GROUP BY in_a, in_b", values)
    tools = reader.rows(
        "SELECT in_a, in_b, Tools.Name AS tool, sum(Tools.Calls) AS total, sum(Tools.Calls * Tools.Calls) AS squares"
        f" FROM ({select} Tools.Name, Tools.Calls {source})"
        " ARRAY JOIN Tools.Name, Tools.Calls GROUP BY in_a, in_b, tool",
        values,
    )
    return [
        _added([row for row in groups if row[flag]], [row for row in tools if row[flag]]) for flag in ("in_a", "in_b")
    ]


def _added(groups: list[Row], tools: list[Row]) -> tuple[int, dict[tuple[str, str], Sums]]:
    runs = sum(row["runs"] for row in groups)
    sums = {
        (name, unit): Sums(*(sum(row[f"m{place}"][term] for row in groups) for term in range(4)))
        for place, (name, unit, _, _) in enumerate(_MEASURES)
    }
    for row in tools:
        known = sums.get(key := (f"Calls to {row['tool']}", "count"), Sums(runs, runs, 0, 0))
        sums[key] = Sums(runs, runs, known.total + row["total"], known.squares + row["squares"])
    return runs, sums


def compare(reader: Reader, first: RunFilter, second: RunFilter) -> Row:
    (a_runs, a_sums), (b_runs, b_sums) = _sums(reader, first, second)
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
