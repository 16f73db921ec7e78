CREATE TABLE IF NOT EXISTS {db}.spansieve_ledgers {on_cluster} (
    TraceId String CODEC(ZSTD(1)),
    Revision UInt64 CODEC(ZSTD(1)),
    Facts String CODEC(ZSTD(3)),
    ReceivedAt DateTime('UTC') CODEC(ZSTD(1))
) ENGINE = MergeTree
PARTITION BY toYYYYMM(ReceivedAt)
ORDER BY (TraceId, Revision)
SETTINGS {durable}, index_granularity = 64
COMMENT 'spansieve';

CREATE TABLE IF NOT EXISTS {db}.spansieve_shelf {on_cluster} (
    Queue LowCardinality(String),
    Number UInt64 CODEC(Delta, ZSTD(1)),
    Key String CODEC(ZSTD(1)),
    Form LowCardinality(String),
    Data String CODEC(ZSTD(3)),
    Bytes UInt32 CODEC(ZSTD(1)),
    ReceivedAt DateTime('UTC') CODEC(Delta, ZSTD(1)),
    Records UInt32 CODEC(ZSTD(1)),
    Cause LowCardinality(String)
) ENGINE = MergeTree
PARTITION BY toDate(ReceivedAt)
ORDER BY (Queue, Number)
SETTINGS {durable}, index_granularity = 256
COMMENT 'spansieve';

CREATE TABLE IF NOT EXISTS {db}.spansieve_tombstones {on_cluster} (
    Key String,
    ReceivedAt DateTime('UTC') DEFAULT now()
) ENGINE = MergeTree
ORDER BY ReceivedAt
SETTINGS {durable}
COMMENT 'spansieve';

CREATE TABLE IF NOT EXISTS {db}.spansieve_keys {on_cluster} (
    Fingerprint String,
    LostAt UInt32
) ENGINE = MergeTree
ORDER BY Fingerprint
SETTINGS {durable}
COMMENT 'spansieve';

ALTER TABLE {db}.spansieve_runs {on_cluster} UPDATE Timestamp = ReceivedAt
WHERE Timestamp > toDateTime64(ReceivedAt, 9) + INTERVAL 1 DAY
SETTINGS mutations_sync = 1;
