-- On a cluster, "table" names each node's own part, and "spread" adds the table that reads and writes them all.
-- A row's shard must follow from its key, since only rows on one shard replace each other.

-- Every span, and one synthetic row for each call that several spans describe.
-- The package match explains role and version.
{{table "spans"}} (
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

    server LowCardinality(String) CODEC(ZSTD(1)),
    server_alias LowCardinality(String),
    method LowCardinality(String),
    tool LowCardinality(String) CODEC(ZSTD(1)),
    tool_version LowCardinality(String),
    outcome LowCardinality(String),
    error_code LowCardinality(String),
    error_message String CODEC(ZSTD(1)),
    session String CODEC(ZSTD(1)),
    user LowCardinality(String) CODEC(ZSTD(1)),
    host LowCardinality(String) CODEC(ZSTD(1)),
    client LowCardinality(String) CODEC(ZSTD(1)),
    client_version LowCardinality(String) CODEC(ZSTD(1)),
    request_id String CODEC(ZSTD(1)),
    tool_call_id String CODEC(ZSTD(1)),
    run String CODEC(ZSTD(1)),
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

    name LowCardinality(String) CODEC(ZSTD(1)),
    kind LowCardinality(String),
    status LowCardinality(String),
    trace_state String CODEC(ZSTD(1)),
    service LowCardinality(String) CODEC(ZSTD(1)),
    scope_name LowCardinality(String),
    scope_version LowCardinality(String),
    -- JSON, which costs far less to insert than maps. Attributes that have a column are left out.
    resource LowCardinality(String) CODEC(ZSTD(1)),
    scope_attributes LowCardinality(String),
    attributes String CODEC(ZSTD(1)),
    events String CODEC(ZSTD(1)),
    links String CODEC(ZSTD(1)),

    end_second Int64 ALIAS toUnixTimestamp64Second(time) + toInt64(intDiv(greatest(duration_ns, extent_ns), 1000000000)) + 2,
    INDEX by_end end_second TYPE minmax GRANULARITY 1,
    INDEX by_viewpoint (role, position, echo) TYPE set(0) GRANULARITY 1,
    -- It is built when parts are merged. Until then they are small, and are read.
    INDEX by_word lower(concat(arguments, ' ', result, ' ', error_message)) TYPE tokenbf_v1(65536, 3, 0) GRANULARITY 1,
    INDEX by_trace lower(hex(trace_id)) TYPE bloom_filter(0.01) GRANULARITY 1
)
{{engine "Replacing" "version"}}
PARTITION BY toDate(time)
PRIMARY KEY time
ORDER BY (time, trace_id, span_id, synthetic);
{{spread "intHash64(span_id)"}};

{{table "logs"}} (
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
    attributes String CODEC(ZSTD(1)),
    INDEX by_id id TYPE bloom_filter(0.001) GRANULARITY 1
)
{{engine "Replacing" "version"}}
PARTITION BY toDate(time)
PRIMARY KEY time
ORDER BY (time, id);
{{spread "id"}};

-- One row for each model response, however many records tell of it, and whenever.
{{table "usage"}} (
    id UInt64,
    time SimpleAggregateFunction(min, DateTime64(3, 'UTC')),
    -- A rank, then session, project, agent and run, between unit separators. They must come from one record.
    origin SimpleAggregateFunction(min, String) CODEC(ZSTD(1)),
    user SimpleAggregateFunction(max, String),
    model SimpleAggregateFunction(max, String),
    price_key SimpleAggregateFunction(max, String),
    input SimpleAggregateFunction(max, UInt64),
    output SimpleAggregateFunction(max, UInt64),
    cache_write SimpleAggregateFunction(max, UInt64),
    cache_write_1h SimpleAggregateFunction(max, UInt64),
    cache_read SimpleAggregateFunction(max, UInt64),
    searches SimpleAggregateFunction(max, UInt64),
    fast SimpleAggregateFunction(max, Bool),
    us_only SimpleAggregateFunction(max, Bool),
    -- Claude Code's own export knows a response only by its request. Such a row is absorbed by its transcript's.
    requests SimpleAggregateFunction(groupUniqArrayArray, Array(UInt64)),
    by_request SimpleAggregateFunction(min, Bool),
    absorbed SimpleAggregateFunction(max, Bool),
    session String ALIAS splitByChar('\x1f', origin)[2]
)
{{engine "Aggregating"}}
ORDER BY id;
{{spread "id"}};

-- One row for each sub-agent's run. A text that several sources give starts with a rank of 16 characters.
{{table "runs"}} (
    id String,
    time SimpleAggregateFunction(min, DateTime64(3, 'UTC')),
    last_active SimpleAggregateFunction(max, DateTime64(3, 'UTC')),
    parent SimpleAggregateFunction(max, String),
    session SimpleAggregateFunction(max, String),
    user SimpleAggregateFunction(max, String),
    trace_id SimpleAggregateFunction(max, String),
    ranked_agent SimpleAggregateFunction(max, String),
    ranked_status SimpleAggregateFunction(max, String),
    ranked_cast_status SimpleAggregateFunction(max, String),
    reported_cost SimpleAggregateFunction(max, Float64),
    traced SimpleAggregateFunction(max, Bool),
    absorbed SimpleAggregateFunction(max, Bool)
)
{{engine "Aggregating"}}
ORDER BY id;
{{spread "xxh3(id)"}};

-- Each reply to a list method. What it listed is in lists, once.
{{table "listings"}} (
    server LowCardinality(String),
    kind LowCardinality(String),
    time DateTime64(9, 'UTC') CODEC(Delta, ZSTD(1)),
    span_id UInt64,
    session String CODEC(ZSTD(1)),
    user LowCardinality(String),
    client LowCardinality(String),
    observer LowCardinality(String),
    host LowCardinality(String),
    server_version LowCardinality(String),
    local Bool,
    cursor String,
    next String,
    signature LowCardinality(String),
    known UInt8 DEFAULT (host != '') + (session != '')
)
{{engine "Replacing" "known"}}
ORDER BY (server, kind, time, span_id);
{{spread "intHash64(span_id)"}};

{{table "lists"}} (signature String, items String CODEC(ZSTD(1)))
{{engine "Replacing"}}
ORDER BY signature
SETTINGS index_granularity = 16;
{{spread "xxh3(signature)"}};

-- What the package drift makes of the listings: current definitions, and changes. A void row no longer holds.
{{table "findings"}} (
    server LowCardinality(String),
    kind LowCardinality(String),
    name String,
    change_id String,
    version UInt64,
    void Bool,
    time DateTime64(9, 'UTC'),
    change LowCardinality(String),
    severity LowCardinality(String),
    reasons String,
    from_version String,
    to_version String,
    body String CODEC(ZSTD(1)),
    size UInt64
)
{{engine "Replacing" "version"}}
ORDER BY (server, kind, name, change_id);
{{spread "xxh3(name)"}};

{{table "acceptances"}} (change_id String, accepted_by String, time DateTime('UTC') DEFAULT now())
{{engine "Replacing"}}
ORDER BY change_id;
{{spread "xxh3(change_id)"}};

-- Names that a handshake has shown to be one server's. Applied is set once older calls have been matched by them.
{{table "aliases"}} (server String, alias String, applied UInt8)
{{engine "Replacing" "applied"}}
ORDER BY (server, alias);
{{spread "xxh3(server)"}};

-- What must not come back: everything, content, or a hashed name or span, up to a time.
{{table "removals"}} (key UInt64, until DateTime64(9, 'UTC'))
{{engine "Replacing" "until"}}
ORDER BY key;
{{spread "key"}};

{{table "settings"}} (name String, value String, version UInt64)
{{engine "Replacing" "version"}}
ORDER BY name;
{{spread "xxh3(name)"}};

{{table "pulses"}} (
    time DateTime('UTC') CODEC(Delta, ZSTD(1)),
    collector String CODEC(ZSTD(1)),
    host LowCardinality(String),
    user LowCardinality(String),
    report String CODEC(ZSTD(1))
)
{{engine "Replacing"}}
PARTITION BY toMonday(time)
ORDER BY (time, collector, host)
TTL time + INTERVAL 35 DAY
SETTINGS ttl_only_drop_parts = 1;
{{spread "xxh3(collector)"}};

-- Rollups. Each write adds to its hours' marks, and an hour's rollups hold while rolled has the same sum.
-- So no clock decides, and a rollup is always rebuilt from the calls, never added to.
{{table "marks"}} (hour DateTime('UTC'), writes UInt64)
{{engine "Summing"}}
ORDER BY hour;
{{spread "intHash64(toUInt32(hour))"}};

{{table "rolled"}} (hour DateTime('UTC'), writes UInt64, calls UInt64)
{{engine "Replacing" "writes"}}
ORDER BY hour;
{{spread "intHash64(toUInt32(hour))"}};

{{define "figures"}}
    source LowCardinality(String),
    measured Bool,
    generation UInt64,
    calls UInt64,
    successes UInt64,
    failures UInt64,
    total_ms Float64,
    max_ms Nullable(Float64),
    paired UInt64,
    paired_ms Float64,
    paired_server_ms Float64,
    latencies Array(Float32),
    weights Array(UInt32)
{{end}}

{{table "tool_hours"}} (
    hour DateTime('UTC'),
    server LowCardinality(String),
    method LowCardinality(String),
    tool LowCardinality(String),
    tool_version LowCardinality(String),
    {{template "figures"}}
)
{{engine "Replacing" "generation"}}
PARTITION BY toYYYYMM(hour)
ORDER BY (hour, server, method, tool, tool_version, source, measured);
{{spread "intHash64(toUInt32(hour))"}};

{{table "server_hours"}} (
    hour DateTime('UTC'),
    server LowCardinality(String),
    method LowCardinality(String),
    {{template "figures"}}
)
{{engine "Replacing" "generation"}}
PARTITION BY toYYYYMM(hour)
ORDER BY (hour, server, method, source, measured);
{{spread "intHash64(toUInt32(hour))"}};

{{table "caller_hours"}} (
    hour DateTime('UTC'),
    server LowCardinality(String),
    method LowCardinality(String),
    source LowCardinality(String),
    user LowCardinality(String),
    client LowCardinality(String),
    client_version LowCardinality(String),
    session String,
    generation UInt64,
    calls UInt64,
    successes UInt64,
    failures UInt64,
    first_seen DateTime64(3, 'UTC'),
    last_seen DateTime64(3, 'UTC')
)
{{engine "Replacing" "generation"}}
PARTITION BY toYYYYMM(hour)
ORDER BY (hour, server, method, source, user, client, client_version, session);
{{spread "intHash64(toUInt32(hour))"}};

-- Senders' credentials, by their hashes.
{{table "tokens"}} (hash String, name String, personal Bool, created DateTime('UTC'), expires DateTime('UTC'), revoked Bool)
{{engine "Replacing" "revoked"}}
ORDER BY hash;
{{spread "xxh3(hash)"}};
