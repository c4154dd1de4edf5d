-- +goose NO TRANSACTION
-- +goose Up

-- Every span, and one synthetic row for each call that several spans describe.
-- The package match explains role and version.
CREATE TABLE IF NOT EXISTS spans (
    time DateTime64(9, 'UTC') CODEC(Delta, ZSTD(1)),
    trace_id FixedString(16),
    span_id UInt64 CODEC(NONE),
    synthetic Bool,
    version UInt64 CODEC(ZSTD(1)),
    role Enum8('other' = 0, 'link' = 1, 'call' = 2, 'member' = 3, 'copy' = 4, 'merged' = 5, 'void' = 6),
    parent_span_id UInt64,
    position LowCardinality(String),
    echo Bool,
    members Array(UInt64),

    server LowCardinality(String),
    server_alias LowCardinality(String),
    method LowCardinality(String),
    tool LowCardinality(String),
    outcome LowCardinality(String),
    error_code LowCardinality(String),
    error_message String CODEC(ZSTD(1)),
    session String CODEC(ZSTD(1)),
    user LowCardinality(String),
    host LowCardinality(String),
    client LowCardinality(String),
    client_version LowCardinality(String),
    request_id String CODEC(ZSTD(1)),
    tool_call_id String CODEC(ZSTD(1)),
    initiator LowCardinality(String),
    transport LowCardinality(String),
    observers LowCardinality(String),
    remote Bool,
    request_size UInt64 CODEC(T64, ZSTD(1)),
    response_size UInt64 CODEC(T64, ZSTD(1)),
    content_size UInt32 CODEC(T64, ZSTD(1)),
    duration_ns UInt64 CODEC(T64, ZSTD(1)),
    timed Bool,
    server_timed Bool,
    upstream_ns UInt64 CODEC(T64, ZSTD(1)),
    extent_ns UInt64 CODEC(T64, ZSTD(1)),

    arguments String CODEC(ZSTD(1)),
    result String CODEC(ZSTD(1)),

    name LowCardinality(String),
    kind LowCardinality(String),
    status LowCardinality(String),
    trace_state String CODEC(ZSTD(1)),
    service LowCardinality(String),
    scope_name LowCardinality(String),
    scope_version LowCardinality(String),
    -- JSON, which costs far less to insert than maps. Attributes that have a column are left out.
    resource LowCardinality(String),
    scope_attributes LowCardinality(String),
    attributes String CODEC(ZSTD(1)),
    events String CODEC(ZSTD(1)),
    links String CODEC(ZSTD(1)),

    end_second Int64 ALIAS toUnixTimestamp64Second(time) + toInt64(intDiv(greatest(duration_ns, extent_ns), 1000000000)) + 2,
    INDEX by_end end_second TYPE minmax GRANULARITY 1,
    INDEX by_trace lower(hex(trace_id)) TYPE bloom_filter(0.01) GRANULARITY 1
)
ENGINE = ReplacingMergeTree(version)
PARTITION BY toDate(time)
PRIMARY KEY time
ORDER BY (time, trace_id, span_id, synthetic);

CREATE TABLE IF NOT EXISTS logs (
    time DateTime64(9, 'UTC') CODEC(Delta, ZSTD(1)),
    id UInt64 CODEC(NONE),
    version UInt64 CODEC(T64, ZSTD(1)),
    echo Bool,
    -- An echo whose original is stored too.
    copy Bool,
    type LowCardinality(String),
    server LowCardinality(String),
    session String CODEC(ZSTD(1)),
    user LowCardinality(String),
    host LowCardinality(String),
    observer LowCardinality(String),
    body String CODEC(ZSTD(1)),
    severity_number UInt8,
    severity_text LowCardinality(String),
    trace_id FixedString(16),
    span_id UInt64,
    service LowCardinality(String),
    scope_name LowCardinality(String),
    scope_version LowCardinality(String),
    resource LowCardinality(String),
    scope_attributes LowCardinality(String),
    attributes String CODEC(ZSTD(1))
)
ENGINE = ReplacingMergeTree(version)
PARTITION BY toDate(time)
PRIMARY KEY time
ORDER BY (time, id);
