"""Quality, cost and latency over all traffic, kept or not."""

from spansieve.base.errors import UserError
from spansieve.query import listing
from spansieve.query.filters import RunFilter
from spansieve.sinks.clickhouse.reader import Reader, Row

SLICES = {"": "''", "version": "Version", "model": "Models[1]", "cohort": "Cohort", "service": "ServiceName"}
_MAX_SLICES = 12
_STEPS = (60, 300, 900, 3600, 6 * 3600, 86_400, 7 * 86_400, 30 * 86_400)
_POINTS = 90
_COSTLIEST = 10


def weighted_rate(column: str) -> str:
    """Each scored run stands for as many as its weight."""
    return f"sum({column} * {column}Weight) / nullIf(sum({column}Weight), 0)"


def _event_rate(column: str) -> str:
    """Many applications score an event only when it happens. With no zero in sight, no score means no."""
    return (
        f"if(min({column}) = 0, {weighted_rate(column)}, least(ifNull(sum({column} * {column}Weight), 0) / count(), 1))"
    )


_SUMMARY = f"""count() AS runs, avg(HasError) AS error_rate,
    {weighted_rate("TaskSuccess")} AS success_rate, count(TaskSuccess) / count() AS success_coverage,
    if(count(Abandoned) > 0, {_event_rate("Abandoned")}, NULL) AS abandoned_rate,
    count(Abandoned) / count() AS abandoned_coverage,
    avg(TimedOut) AS timed_out_rate,
    if(count(HumanTakeover) > 0, {_event_rate("HumanTakeover")}, NULL) AS takeover_rate,
    count(HumanTakeover) / count() AS takeover_coverage,
    sum((HumanEdit > 0) * HumanTakeover * HumanTakeoverWeight)
        / nullIf(sum(HumanTakeover * HumanTakeoverWeight), 0) AS edit_rate,
    sum(PricedCostUsd) AS cost_usd, countIf(UnpricedCalls > 0) AS unpriced_runs,
    quantilesExactInclusive(0.5, 0.95, 0.99)(CostUsd) AS cost_quantiles,
    quantilesExactInclusive(0.5, 0.95, 0.99)(Duration / 1e9) AS seconds_quantiles,
    sum(ToolDuration / 1e9) / nullIf(sum(Duration / 1e9), 0) AS tool_share,
    groupArraySorted({_COSTLIEST})(-ifNull(CostUsd, 0)) AS top_costs,
    toInt64(min(Timestamp)) AS first, toInt64(max(Timestamp)) AS last"""
_TOOLS = """Tools.Name AS tool, sum(Tools.Calls) AS calls, sum(Tools.Errors) / calls AS failure_rate,
    sum(Tools.BadArguments) / calls AS bad_argument_rate, sum(Tools.Retries) / calls AS retry_rate"""


def dashboard(reader: Reader, wanted: RunFilter, by: str = "") -> Row:
    if by not in SLICES:
        raise UserError(f"slice by one of {', '.join(filter(None, SLICES))}")
    where, values = wanted.where()
    select = f"SELECT toString({SLICES[by]}) AS slice,"
    slices = reader.rows(
        f"{select} {_SUMMARY} FROM genai_runs WHERE {where} GROUP BY slice ORDER BY runs DESC, slice", values
    )
    if not slices:
        return {"by": by, "slices": [], "more_slices": 0, "tools": [], "series": [], "costliest": []}
    span = max(row["last"] for row in slices) - min(row["first"] for row in slices)
    step = next((step for step in _STEPS if span / step <= _POINTS), _STEPS[-1])
    # Narrowing by key first spares a pass that merges every run's revisions.
    floor = -sorted(cost for row in slices for cost in row.pop("top_costs"))[:_COSTLIEST][-1]
    is_costly = f"CostUsd > 0 AND CostUsd >= {floor * 0.999999!r}"
    is_costly += f" AND TraceId IN (SELECT TraceId FROM spansieve_runs WHERE {where} AND {is_costly})"
    shown = slices[:_MAX_SLICES]
    for row in shown:
        del row["first"], row["last"]
        for name in ("cost", "seconds"):
            numbers = row.pop(f"{name}_quantiles")
            row |= {
                f"{name}_{rank}": None if value != value else value
                for rank, value in zip(("p50", "p95", "p99"), numbers, strict=True)
            }
    if len(slices) > _MAX_SLICES:
        where, values = (
            f"{where} AND slice IN {{shown:Array(String)}}",
            values | {"shown": [row["slice"] for row in shown]},
        )
    tools = f"{select} {_TOOLS} FROM genai_runs ARRAY JOIN Tools"
    series = f"""{select} intDiv(toInt64(Timestamp), {step}) * {step} AS time,
        count() AS runs, avg(HasError) AS error_rate,
        {weighted_rate("TaskSuccess")} AS success_rate,
        avg(CostUsd) AS mean_cost_usd, avg(Duration / 1e9) AS mean_seconds"""
    return {
        "by": by,
        "slices": shown,
        "more_slices": len(slices) - len(shown),
        "tools": reader.rows(
            f"{tools} WHERE {where} GROUP BY slice, tool ORDER BY calls DESC, tool, slice LIMIT 200", values
        ),
        "series": reader.rows(
            f"{series} FROM genai_runs WHERE {where} GROUP BY slice, time ORDER BY time, slice", values
        ),
        "costliest": listing.runs(reader, wanted, "cost", _COSTLIEST, also=is_costly),
    }
