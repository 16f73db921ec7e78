-- The same columns, with the sort order, codec, block sizes and indexes of the Collector's ClickHouse exporter.
CREATE TABLE spansieve.stock AS spansieve.otel_traces ENGINE = MergeTree
PARTITION BY toDate(Timestamp) ORDER BY (ServiceName, SpanName, toDateTime(Timestamp))
SETTINGS min_compress_block_size = 65536, max_compress_block_size = 1048576;

ALTER TABLE spansieve.stock
    MODIFY COLUMN SpanAttributes CODEC(ZSTD(3)),
    ADD INDEX resource_keys mapKeys(ResourceAttributes) TYPE bloom_filter(0.01) GRANULARITY 1,
    ADD INDEX resource_values mapValues(ResourceAttributes) TYPE bloom_filter(0.01) GRANULARITY 1,
    ADD INDEX span_keys mapKeys(SpanAttributes) TYPE bloom_filter(0.01) GRANULARITY 1,
    ADD INDEX span_values mapValues(SpanAttributes) TYPE bloom_filter(0.01) GRANULARITY 1;

-- In order of arrival, as the exporter would insert them.
INSERT INTO spansieve.stock SELECT * FROM spansieve.otel_traces ORDER BY Timestamp;
