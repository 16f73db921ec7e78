-- A million runs over two weeks, with a score each, in twenty inserts of which this is one.
INSERT INTO spansieve.spansieve_runs
SELECT * EXCEPT (number, place) REPLACE (
    now64(9) - toIntervalSecond(cityHash64(number) % 1209600) AS Timestamp,
    lower(hex(sipHash128(number))) AS TraceId,
    toString(intDiv(number, 4)) AS ConversationId,
    CostUsd * (1 + cityHash64(number, 1) % 1000 / 500) AS CostUsd,
    Duration + cityHash64(number, 2) % 4000000000 AS Duration
)
FROM (SELECT number, 1 + number % 100 AS place FROM numbers({first}, 50000)) AS numbers
JOIN (SELECT *, row_number() OVER () AS place FROM spansieve.samples) AS samples USING place;

INSERT INTO spansieve.spansieve_scores (ScoreId, TraceId, Name, Value, ReceivedAt)
SELECT lower(hex(sipHash128(number, 1))), lower(hex(sipHash128(number))), 'task_success', 1, now() FROM numbers({first}, 50000);
