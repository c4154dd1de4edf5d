-- docs/views.md describes these. Those whose names begin with an underscore are private.

CREATE VIEW IF NOT EXISTS calls AS
SELECT
    time, server, method, tool, outcome,
    if(timed, duration_ns / 1e6, NULL) AS duration_ms,
    if(server_timed, if(upstream_ns > 0, upstream_ns, duration_ns) / 1e6, NULL) AS server_ms,
    error_code, error_message, session, user, client, client_version, host, request_id, initiator,
    if(remote, 'remote', 'local') AS source,
    splitByChar(',', observers) AS seen_by,
    nullIf(request_size, 0) AS request_bytes,
    nullIf(response_size, 0) AS response_bytes,
    arguments, result,
    lower(hex(s.trace_id)) AS trace_id,
    leftPad(lower(hex(s.span_id)), 16, '0') AS span_id,
    arrayMap(id -> leftPad(lower(hex(id)), 16, '0'), if(synthetic, members, [s.span_id])) AS span_ids,
    tool_version, run,
    CAST(outcome IN ('tool_error', 'rpc_error', 'error', 'denied', 'cancelled', 'disconnected'), 'Bool') AS failed,
    CAST(timed AND NOT (observers = 'claude_code'), 'Bool') AS measured
FROM spans AS s FINAL
WHERE role IN ('call', 'merged');

CREATE VIEW IF NOT EXISTS _hours AS
SELECT hour, sum(marked) AS writes, writes = sum(done) AS clean, sum(counted) + writes - sum(done) AS size, sum(counted) AS calls
FROM (
    SELECT hour, writes AS marked, toUInt64(0) AS done, toUInt64(0) AS counted FROM marks
    UNION ALL
    SELECT hour, toUInt64(0), writes, calls FROM rolled FINAL)
GROUP BY hour;

{{/* Whole hours whose rollups hold come from those, and all others from the calls. A range with few calls uses no rollup, and is exact. */}}
{{define "plan"}}
WITH
    if({to:Int64} - {from:Int64} > 172800, intDiv({step:UInt32} + 3599, 3600) * 3600, {step:UInt32}) AS width,
    (SELECT (sum(size) > 200000, groupArrayIf(toUInt32(hour), whole), groupArrayIf(toUInt32(hour), NOT whole)) FROM (
        SELECT hour, size, clean AND toInt64(hour) >= {from:Int64} AND toInt64(hour) + 3599 <= {to:Int64} AS whole
        FROM _hours WHERE toInt64(hour) + 3600 > {from:Int64} AND toInt64(hour) <= {to:Int64})) AS plan,
    assumeNotNull(plan.1) AS large,
    large AND width % 3600 = 0 {{.}} AS rolled_up
{{end}}
{{define "bucket"}}toDateTime(if(width = 0, toUInt32({from:Int64}), intDiv(toUInt32({{.}}), greatest(width, 1)) * width), 'UTC'){{end}}
{{define "rolled"}}rolled_up AND hour GLOBAL IN (SELECT toDateTime(arrayJoin(plan.2), 'UTC')) AND r.calls > 0{{end}}
{{/* Other shards cannot read back a constant time of under 100,000 seconds. */}}
{{define "raw"}}({from:Int64} < 100000 OR c.time >= fromUnixTimestamp64Second(greatest({from:Int64}, 100000), 'UTC'))
    AND c.time < fromUnixTimestamp64Second(greatest({to:Int64} + 1, 100000), 'UTC')
    AND (NOT rolled_up OR toStartOfHour(c.time) GLOBAL IN (SELECT toDateTime(arrayJoin(plan.3), 'UTC'))){{end}}

CREATE VIEW IF NOT EXISTS call_stats AS
{{template "plan" "AND {detail:String} != 'caller'"}}
SELECT
    {{template "bucket" "hour"}} AS time, server, method, tool, tool_version, source, measured,
    toLowCardinality('') AS user, toLowCardinality('') AS client,
    calls, successes, failures, total_ms, max_ms, paired, paired_ms, paired_server_ms, latencies, weights
FROM (
    SELECT * EXCEPT (tool, tool_version), tool, tool_version FROM tool_hours FINAL WHERE {detail:String} != 'server'
    UNION ALL
    SELECT *, toLowCardinality(''), toLowCardinality('') FROM server_hours FINAL WHERE {detail:String} = 'server') AS r
WHERE {{template "rolled"}}
UNION ALL
SELECT
    {{template "bucket" "c.time"}}, server, method, if({detail:String} = 'server', '', tool), if({detail:String} = 'server', '', tool_version), toLowCardinality(source), measured,
    if({detail:String} = 'caller', user, ''), if({detail:String} = 'caller', client, ''),
    toUInt64(1), toUInt64(outcome = 'ok'), toUInt64(failed), ifNull(duration_ms, 0), duration_ms,
    toUInt64(ifNull(duration_ms > server_ms, 0)) AS both, both * ifNull(duration_ms, 0), both * ifNull(server_ms, 0),
    arrayResize([toFloat32(if(large, {{middle (bucket "ifNull(duration_ms, 0)")}}, ifNull(duration_ms, 0)))], duration_ms IS NOT NULL),
    arrayResize([toUInt32(1)], duration_ms IS NOT NULL)
FROM calls AS c
WHERE {{template "raw"}};

CREATE VIEW IF NOT EXISTS caller_stats AS
{{template "plan" ""}}
SELECT
    {{template "bucket" "hour"}} AS time, server, method, toLowCardinality(source) AS source, user, client, client_version, session,
    calls, successes, failures, first_seen, last_seen
FROM caller_hours AS r FINAL
WHERE {{template "rolled"}}
UNION ALL
SELECT
    {{template "bucket" "c.time"}}, server, method, toLowCardinality(source), user, client, client_version, session,
    toUInt64(1), toUInt64(outcome = 'ok'), toUInt64(failed),
    toDateTime64(c.time, 3, 'UTC'), addMilliseconds(toDateTime64(c.time, 3, 'UTC'), toInt64(ifNull(duration_ms, 0)))
FROM calls AS c
WHERE {{template "raw"}};

CREATE VIEW IF NOT EXISTS prices AS
SELECT
    rate.1 AS model, toDateTime(rate.2, 'UTC') AS since, rate.3 AS over, rate.4 AS input, rate.5 AS write_5m, rate.6 AS write_1h,
    rate.7 AS read, rate.8 AS output, rate.9 AS fast, rate.10 AS web_search, rate.11 AS us_only, rate.12 AS baseline, rate.13 AS custom, place
FROM (
    SELECT JSONExtract(value, 'Array(Tuple(model String, since UInt32, over UInt64, input Float64, write_5m Float64, write_1h Float64,
        read Float64, output Float64, fast Float64, web_search Float64, us_only Float64, baseline Bool, custom Bool))') AS rates
    FROM settings FINAL WHERE name = 'prices')
ARRAY JOIN rates AS rate, arrayEnumerate(rates) AS place;

{{/* The last rate that applies to a request prices all of it. Rates are numbered, with 0 for none. */}}
{{define "rate"}}arrayLast(i -> table.2[i] <= u.time AND table.3[i] < greatest(u.input + u.cache_write + u.cache_read, 1), {{.}}){{end}}
{{define "tokens"}}(u.input * table.4[{{.}}] + (u.cache_write - least(u.cache_write_1h, u.cache_write)) * table.5[{{.}}]
    + least(u.cache_write_1h, u.cache_write) * table.6[{{.}}] + u.cache_read * table.7[{{.}}] + u.output * table.8[{{.}}]) / 1e6
    * if(u.us_only, table.11[{{.}}], 1){{end}}

CREATE VIEW IF NOT EXISTS model_calls AS
WITH
    assumeNotNull((SELECT (groupArray(model), groupArray(since), groupArray(over), groupArray(input), groupArray(write_5m), groupArray(write_1h), groupArray(read),
        groupArray(output), groupArray(fast), groupArray(web_search), groupArray(us_only), groupArrayIf(place, baseline))
        FROM (SELECT * FROM prices ORDER BY place))) AS table,
    splitByChar('\x1f', origin) AS facts,
    indexOf(table.1, CAST(u.price_key, 'String')) AS first_rate,
    {{template "rate" "range(first_rate, first_rate + countEqual(table.1, CAST(u.price_key, 'String')))"}} AS rate,
    {{template "rate" "table.12"}} AS baseline_rate,
    {{template "tokens" "rate"}} * if(u.fast, table.9[rate], 1) AS token_cost
SELECT
    CAST(u.time, 'DateTime64(3, \'UTC\')') AS time, facts[2] AS session, CAST(u.user, 'String') AS user, facts[3] AS project, facts[4] AS agent,
    CAST(u.model, 'String') AS model,
    toUInt64(u.input) AS input_tokens, toUInt64(u.output) AS output_tokens,
    toUInt64(u.cache_write) AS cache_write_tokens, toUInt64(u.cache_read) AS cache_read_tokens,
    if(rate = 0, NULL, token_cost + u.searches * table.10[rate]) AS cost_usd,
    if(rate = 0 OR baseline_rate = 0, NULL,
        if(table.8[rate] < table.8[baseline_rate], greatest({{template "tokens" "baseline_rate"}} - token_cost, 0), 0)) AS saving_usd,
    facts[5] AS run
FROM usage AS u FINAL
WHERE NOT u.absorbed;

CREATE VIEW IF NOT EXISTS agent_runs AS
WITH
    substring(r.ranked_cast_status, 17) AS cast_status,
    if(cast_status IN ('', 'running', 'unknown'), substring(r.ranked_status, 17), cast_status) AS last_status
SELECT
    CAST(r.time, 'DateTime64(3, \'UTC\')') AS time, CAST(r.session, 'String') AS session, substring(r.ranked_agent, 17) AS agent,
    multiIf(last_status NOT IN ('', 'running'), last_status, cast_status = 'unknown', 'unknown',
        r.last_active < now() - INTERVAL 2 HOUR, 'stale', 'running') AS status,
    if(r.last_active > r.time, toFloat64(dateDiff('millisecond', r.time, r.last_active)), NULL) AS duration_ms,
    if(spent.responses > 0, spent.cost, nullIf(toFloat64(r.reported_cost), 0)) AS cost_usd,
    CAST(multiIf(status IN ('completed', 'DONE', 'DONE_WITH_CONCERNS'), 1, status IN ('running', 'unknown'), NULL, 0), 'Nullable(Bool)') AS succeeded,
    r.id AS run, CAST(r.parent, 'String') AS parent_run, CAST(r.user, 'String') AS user, CAST(r.trace_id, 'String') AS trace_id
FROM runs AS r FINAL
GLOBAL LEFT JOIN (SELECT run, count() AS responses, sum(cost_usd) AS cost FROM model_calls WHERE run != '' GROUP BY run) AS spent ON spent.run = r.id
WHERE NOT r.absorbed AND (r.traced OR cast_status != '');

CREATE VIEW IF NOT EXISTS sessions AS
SELECT
    session, min(first) AS first_seen, max(last) AS last_seen, max(who) AS user, max(program) AS client, sum(made) AS calls,
    sum(failed) AS failures, max(folder) AS project, sum(responses) AS model_calls, sum(cost) AS cost_usd
FROM (
    SELECT session, first_seen AS first, last_seen AS last, CAST(user, 'String') AS who, CAST(client, 'String') AS program,
        calls AS made, failures AS failed, '' AS folder, toUInt64(0) AS responses, CAST(NULL, 'Nullable(Float64)') AS cost
    FROM caller_stats(from = 0, to = 9000000000, step = 0)
    UNION ALL
    SELECT session, time, time, user, '', toUInt64(0), toUInt64(0), project, toUInt64(1), cost_usd FROM model_calls
    UNION ALL
    SELECT session, toDateTime64(time, 3, 'UTC'), toDateTime64(time, 3, 'UTC'), user, if(observer IN ('claude_code', 'cast'), 'claude-code', ''),
        toUInt64(0), toUInt64(0), '', toUInt64(0), NULL
    FROM logs WHERE observer IN ('claude_code', 'cast', 'activity'))
WHERE session != ''
GROUP BY session;

CREATE VIEW IF NOT EXISTS definitions AS
SELECT server, kind, name, body AS definition, size AS bytes, to_version AS version, time AS since, reasons AS warnings
FROM (SELECT * EXCEPT version FROM findings FINAL WHERE change_id = '' AND NOT void);

CREATE VIEW IF NOT EXISTS definition_changes AS
SELECT
    time, server, kind, name, change, severity, body AS diff,
    CAST(change_id GLOBAL IN (SELECT change_id FROM acceptances), 'Bool') AS accepted,
    change_id AS id, reasons, from_version, to_version
FROM findings FINAL
WHERE change_id != '' AND NOT void;

CREATE VIEW IF NOT EXISTS heartbeats AS
SELECT
    time, collector, host, user, JSONExtractString(report, 'role') AS role, JSONExtractString(report, 'version') AS version,
    JSONExtractUInt(report, 'backlog_bytes') AS backlog_bytes, JSONExtractUInt(report, 'accepted') AS accepted,
    JSONExtract(report, 'lost', 'Map(String, UInt64)') AS lost, JSONExtract(report, 'refused', 'Map(String, UInt64)') AS refused
FROM pulses FINAL;

CREATE VIEW IF NOT EXISTS events AS
SELECT time, type, server, session, body AS description, severity_text AS severity, user, host,
    observer AS seen_by, if(empty(l.trace_id), '', lower(hex(l.trace_id))) AS trace_id, lower(hex(l.id)) AS id, attributes
FROM logs AS l FINAL
WHERE NOT copy;

CREATE VIEW IF NOT EXISTS otel_traces AS
WITH
    JSONExtract(events, 'Array(Tuple(time Int64, name String, attributes Map(String, String)))') AS event_list,
    JSONExtract(links, 'Array(Tuple(trace_id String, span_id String, trace_state String, attributes Map(String, String)))') AS link_list
SELECT
    time AS Timestamp,
    lower(hex(trace_id)) AS TraceId,
    leftPad(lower(hex(span_id)), 16, '0') AS SpanId,
    if(parent_span_id = 0, '', leftPad(lower(hex(parent_span_id)), 16, '0')) AS ParentSpanId,
    trace_state AS TraceState,
    name AS SpanName,
    kind AS SpanKind,
    service AS ServiceName,
    JSONExtract(resource, 'Map(String, String)') AS ResourceAttributes,
    scope_name AS ScopeName,
    scope_version AS ScopeVersion,
    JSONExtract(scope_attributes, 'Map(String, String)') AS ScopeAttributes,
    mapConcat(
        JSONExtract(attributes, 'Map(String, String)'),
        mapFilter((k, v) -> v != '', CAST(map(
            'mcp.server.name', server,
            'toolspan.server.alias', server_alias,
            'mcp.method.name', method,
            'gen_ai.tool.name', tool,
            'toolspan.tool.version', tool_version,
            'toolspan.outcome', outcome,
            'toolspan.position', position,
            'toolspan.initiator', initiator,
            'toolspan.seen_by', observers,
            'mcp.session.id', session,
            'user.id', user,
            'mcp.client.name', client,
            'mcp.client.version', client_version,
            'jsonrpc.request.id', request_id,
            'gen_ai.tool.call.id', tool_call_id,
            'network.transport', transport,
            'toolspan.request.bytes', if(request_size > 0, toString(request_size), ''),
            'toolspan.response.bytes', if(response_size > 0, toString(response_size), ''),
            'gen_ai.tool.call.arguments', arguments,
            'gen_ai.tool.call.result', result), 'Map(String, String)'))) AS SpanAttributes,
    duration_ns AS Duration,
    status AS StatusCode,
    error_message AS StatusMessage,
    CAST(arrayMap(e -> (fromUnixTimestamp64Nano(e.1, 'UTC'), e.2, e.3), event_list),
        'Array(Tuple(Timestamp DateTime64(9), Name String, Attributes Map(String, String)))') AS Events,
    CAST(arrayMap(l -> (l.1, l.2, l.3, l.4), link_list),
        'Array(Tuple(TraceId String, SpanId String, TraceState String, Attributes Map(String, String)))') AS Links
FROM spans FINAL
WHERE NOT synthetic AND role != 'copy';

CREATE VIEW IF NOT EXISTS otel_logs AS
SELECT
    time AS Timestamp,
    toDateTime(time) AS TimestampTime,
    if(empty(trace_id), '', lower(hex(trace_id))) AS TraceId,
    if(span_id = 0, '', leftPad(lower(hex(span_id)), 16, '0')) AS SpanId,
    severity_text AS SeverityText,
    severity_number AS SeverityNumber,
    service AS ServiceName,
    type AS EventName,
    body AS Body,
    JSONExtract(resource, 'Map(String, String)') AS ResourceAttributes,
    scope_name AS ScopeName,
    scope_version AS ScopeVersion,
    JSONExtract(scope_attributes, 'Map(String, String)') AS ScopeAttributes,
    JSONExtract(attributes, 'Map(String, String)') AS LogAttributes
FROM logs FINAL
WHERE NOT copy;
