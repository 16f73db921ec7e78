"""Which runs a judge scores."""

from spansieve.query.filters import RunFilter
from spansieve.sinks.clickhouse.reader import Reader, Row


def judge_sample(reader: Reader, wanted: RunFilter, name: str, share: float, needs_content: bool) -> list[Row]:
    """Every failure and a share of the rest, the same runs each time, with the weight of any score so named."""
    where, parameters = wanted.where()
    # A run that this very score failed must not move to the failures, where it would weigh less.
    failure = "HasError OR (HasFailingScore AND fails_another)"
    return reader.rows(
        f"""SELECT TraceId AS trace_id, toBool({failure}) AS is_failure, Cause AS cause, scored,
            {"Weight" if needs_content else "1"} / if(is_failure, 1, {{share:Float64}}) AS weight
        FROM genai_runs LEFT JOIN (
            SELECT TraceId, maxIf(Weight, Name = {{name:String}}) AS scored,
                max(IsFailing AND Name != {{name:String}}) AS fails_another
            FROM genai_scores GROUP BY TraceId
        ) AS earlier USING TraceId
        WHERE {where} AND {"Kept" if needs_content else "1"}
            AND (is_failure OR cityHash64(TraceId, {{name:String}}) % 1000000 < {{share:Float64}} * 1000000)
        ORDER BY is_failure DESC, cityHash64(TraceId)""",
        parameters | {"name": name, "share": share},
    )
