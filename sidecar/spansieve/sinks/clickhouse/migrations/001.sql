CREATE TABLE IF NOT EXISTS {db}.otel_traces {on_cluster} (
    Timestamp DateTime64(9) CODEC(Delta, ZSTD(3)),
    TraceId String CODEC(ZSTD(3)),
    SpanId String CODEC(ZSTD(3)),
    ParentSpanId String CODEC(ZSTD(3)),
    TraceState String CODEC(ZSTD(3)),
    SpanName LowCardinality(String) CODEC(ZSTD(3)),
    SpanKind LowCardinality(String) CODEC(ZSTD(3)),
    ServiceName LowCardinality(String) CODEC(ZSTD(3)),
    ResourceAttributes Map(LowCardinality(String), String) CODEC(ZSTD(3)),
    ScopeName String CODEC(ZSTD(3)),
    ScopeVersion String CODEC(ZSTD(3)),
    SpanAttributes Map(LowCardinality(String), String) CODEC(ZSTD(7)),
    Duration UInt64 CODEC(ZSTD(3)),
    StatusCode LowCardinality(String) CODEC(ZSTD(3)),
    StatusMessage String CODEC(ZSTD(3)),
    Events Nested(Timestamp DateTime64(9), Name LowCardinality(String), Attributes Map(LowCardinality(String), String)) CODEC(ZSTD(3)),
    Links Nested(TraceId String, SpanId String, TraceState String, Attributes Map(LowCardinality(String), String)) CODEC(ZSTD(3)),
    ScopeAttributes Map(LowCardinality(String), String) CODEC(ZSTD(3)),
    ReceivedAt DateTime('UTC') DEFAULT now() CODEC(Delta, ZSTD(3)),
    INDEX by_trace TraceId TYPE bloom_filter(0.001) GRANULARITY 1,
    INDEX by_duration Duration TYPE minmax GRANULARITY 1
) ENGINE = MergeTree
PARTITION BY toDate(ReceivedAt)
ORDER BY (toStartOfHour(Timestamp), TraceId, Timestamp)
SETTINGS {durable}, min_compress_block_size = 4194304, max_compress_block_size = 4194304
COMMENT 'spansieve';

CREATE TABLE IF NOT EXISTS {db}.otel_traces_trace_id_ts {on_cluster} (
    TraceId String CODEC(ZSTD(3)),
    Start DateTime CODEC(ZSTD(3)),
    End DateTime CODEC(ZSTD(3)),
    ReceivedAt DateTime('UTC') DEFAULT now() CODEC(ZSTD(3))
) ENGINE = ReplacingMergeTree
PARTITION BY toDate(ReceivedAt)
ORDER BY (TraceId, Start, End)
SETTINGS {durable}, index_granularity = 1024
COMMENT 'spansieve';

CREATE TABLE IF NOT EXISTS {db}.otel_logs {on_cluster} (
    Timestamp DateTime64(9) CODEC(Delta, ZSTD(3)),
    TimestampTime DateTime DEFAULT toDateTime(Timestamp) CODEC(Delta, ZSTD(3)),
    TraceId String CODEC(ZSTD(3)),
    SpanId String CODEC(ZSTD(3)),
    TraceFlags UInt8,
    SeverityText LowCardinality(String) CODEC(ZSTD(3)),
    SeverityNumber UInt8,
    ServiceName LowCardinality(String) CODEC(ZSTD(3)),
    Body String CODEC(ZSTD(3)),
    ResourceSchemaUrl LowCardinality(String) CODEC(ZSTD(3)),
    ResourceAttributes Map(LowCardinality(String), String) CODEC(ZSTD(3)),
    ScopeSchemaUrl LowCardinality(String) CODEC(ZSTD(3)),
    ScopeName String CODEC(ZSTD(3)),
    ScopeVersion LowCardinality(String) CODEC(ZSTD(3)),
    ScopeAttributes Map(LowCardinality(String), String) CODEC(ZSTD(3)),
    LogAttributes Map(LowCardinality(String), String) CODEC(ZSTD(3)),
    EventName String CODEC(ZSTD(3)),
    RecordId String CODEC(ZSTD(3)),
    ReceivedAt DateTime('UTC') DEFAULT now() CODEC(Delta, ZSTD(3)),
    INDEX by_trace TraceId TYPE bloom_filter(0.001) GRANULARITY 1
) ENGINE = MergeTree
PARTITION BY toDate(ReceivedAt)
ORDER BY (toStartOfHour(Timestamp), TraceId, Timestamp)
SETTINGS {durable}, min_compress_block_size = 4194304, max_compress_block_size = 4194304
COMMENT 'spansieve';

CREATE TABLE IF NOT EXISTS {db}.spansieve_steps {on_cluster} (
    Timestamp DateTime64(9, 'UTC') CODEC(Delta, ZSTD(1)),
    TraceId String CODEC(ZSTD(1)),
    SpanId String CODEC(ZSTD(1)),
    ParentSpanId String CODEC(ZSTD(1)),
    ServiceName LowCardinality(String),
    SpanName String CODEC(ZSTD(1)),
    Duration UInt64 CODEC(ZSTD(1)),
    Operation LowCardinality(String),
    Provider LowCardinality(String),
    Model LowCardinality(String),
    ResponseModel LowCardinality(String),
    ResponseId String CODEC(ZSTD(1)),
    ConversationId String CODEC(ZSTD(1)),
    UserId String CODEC(ZSTD(1)),
    AgentName LowCardinality(String),
    ToolName LowCardinality(String),
    ToolCallId String CODEC(ZSTD(1)),
    Version LowCardinality(String),
    Cohort LowCardinality(String),
    IsModelCall Bool,
    IsToolCall Bool,
    InputTokens Nullable(UInt64) CODEC(ZSTD(1)),
    OutputTokens Nullable(UInt64) CODEC(ZSTD(1)),
    CacheReadTokens Nullable(UInt64) CODEC(ZSTD(1)),
    CacheWriteTokens Nullable(UInt64) CODEC(ZSTD(1)),
    ReasoningTokens Nullable(UInt64) CODEC(ZSTD(1)),
    CostUsd Nullable(Float64) CODEC(ZSTD(1)),
    FinishReasons Array(LowCardinality(String)),
    Documents Nullable(UInt32),
    HasError Bool,
    ErrorType LowCardinality(String),
    ReceivedAt DateTime('UTC') CODEC(ZSTD(1)),
    IsEcho Bool,
    Revision UInt64 CODEC(ZSTD(1)),
    INDEX by_trace TraceId TYPE bloom_filter(0.001) GRANULARITY 1
) ENGINE = ReplacingMergeTree(Revision)
PARTITION BY toYYYYMM(ReceivedAt)
ORDER BY (toStartOfHour(Timestamp), TraceId, SpanId)
SETTINGS {durable}
COMMENT 'spansieve';

CREATE TABLE IF NOT EXISTS {db}.spansieve_runs {on_cluster} (
    Timestamp DateTime64(9, 'UTC') CODEC(ZSTD(1)),
    TraceId String CODEC(ZSTD(1)),
    ServiceName LowCardinality(String),
    Name String CODEC(ZSTD(1)),
    Duration UInt64 CODEC(ZSTD(1)),
    ConversationId String CODEC(ZSTD(1)),
    UserId String CODEC(ZSTD(1)),
    AgentName LowCardinality(String),
    Version LowCardinality(String),
    Cohort LowCardinality(String),
    Models Array(LowCardinality(String)),
    Spans UInt32,
    ModelCalls UInt32,
    ToolCalls UInt32,
    ToolErrors UInt32,
    InputTokens Nullable(UInt64) CODEC(ZSTD(1)),
    OutputTokens Nullable(UInt64) CODEC(ZSTD(1)),
    CacheReadTokens Nullable(UInt64) CODEC(ZSTD(1)),
    CacheWriteTokens Nullable(UInt64) CODEC(ZSTD(1)),
    ReasoningTokens Nullable(UInt64) CODEC(ZSTD(1)),
    CostUsd Nullable(Float64) CODEC(ZSTD(1)),
    PricedCostUsd Float64 CODEC(ZSTD(1)),
    UnpricedCalls UInt32,
    HasError Bool,
    Tools Nested(Name LowCardinality(String), Calls UInt32, Errors UInt32, BadArguments UInt32, Retries UInt32),
    ToolDuration UInt64 CODEC(ZSTD(1)),
    Retrievals UInt32,
    RetrievalHits UInt32,
    TimedOut Bool,
    Cause LowCardinality(String),
    Scores Map(LowCardinality(String), Float64),
    HasFailingScore Bool,
    TaskSuccess Nullable(Float64),
    TaskSuccessWeight Float64,
    HumanTakeover Nullable(Float64),
    HumanTakeoverWeight Float64,
    HumanEdit Nullable(Float64),
    HumanEditWeight Float64,
    Abandoned Nullable(Float64),
    AbandonedWeight Float64,
    Kept Bool,
    KeepReason LowCardinality(String),
    Weight Float64,
    Partial Bool,
    ReceivedAt DateTime('UTC') CODEC(ZSTD(1)),
    Ledger String CODEC(ZSTD(3)),
    Revision UInt64 CODEC(ZSTD(1))
) ENGINE = ReplacingMergeTree(Revision)
PARTITION BY toYYYYMM(ReceivedAt)
ORDER BY TraceId
SETTINGS {durable}, index_granularity = 1024
COMMENT 'spansieve';

CREATE TABLE IF NOT EXISTS {db}.spansieve_scores {on_cluster} (
    Timestamp DateTime64(9, 'UTC') CODEC(ZSTD(1)),
    ScoreId String CODEC(ZSTD(1)),
    TraceId String CODEC(ZSTD(1)),
    SpanId String CODEC(ZSTD(1)),
    ResponseId String CODEC(ZSTD(1)),
    ConversationId String CODEC(ZSTD(1)),
    Name LowCardinality(String),
    Value Nullable(Float64),
    Label LowCardinality(String),
    Explanation String CODEC(ZSTD(3)),
    IsFailing Bool,
    Weight Float64,
    ReceivedAt DateTime('UTC') CODEC(ZSTD(1)),
    Revision UInt64 CODEC(ZSTD(1))
) ENGINE = ReplacingMergeTree(Revision)
ORDER BY ScoreId
SETTINGS {durable}
COMMENT 'spansieve';

CREATE TABLE IF NOT EXISTS {db}.spansieve_audit {on_cluster} (
    ReceivedAt DateTime('UTC') DEFAULT now(),
    Who String,
    Action LowCardinality(String),
    TraceIds Array(String)
) ENGINE = MergeTree
ORDER BY ReceivedAt
SETTINGS {durable}
COMMENT 'spansieve';

CREATE VIEW IF NOT EXISTS {db}.genai_steps {on_cluster} AS
(SELECT * EXCEPT (IsEcho, Revision) FROM {db}.spansieve_steps FINAL WHERE NOT IsEcho)
COMMENT 'spansieve';

CREATE VIEW IF NOT EXISTS {db}.genai_runs {on_cluster} AS
(SELECT * EXCEPT (Ledger, Revision) FROM {db}.spansieve_runs FINAL)
COMMENT 'spansieve';

CREATE VIEW IF NOT EXISTS {db}.genai_scores {on_cluster} AS
(SELECT * EXCEPT (Revision) FROM {db}.spansieve_scores FINAL)
COMMENT 'spansieve';
