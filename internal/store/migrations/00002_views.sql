-- +goose NO TRANSACTION
-- +goose Up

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
    lower(hex(s.trace_id)) AS trace_id
FROM spans AS s FINAL
WHERE role IN ('call', 'merged');

CREATE VIEW IF NOT EXISTS sessions AS
SELECT
    session,
    min(time) AS first_seen,
    max(addNanoseconds(time, duration_ns)) AS last_seen,
    argMax(s.user, (s.user != '', time)) AS user,
    argMax(s.client, (s.client != '', time)) AS client,
    count() AS calls
FROM spans AS s FINAL
WHERE role IN ('call', 'merged') AND session != ''
GROUP BY session;

CREATE VIEW IF NOT EXISTS events AS
SELECT time, type, server, session, body AS description, severity_text AS severity, user, host
FROM logs FINAL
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
