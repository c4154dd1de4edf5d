{{/* Every span, as Grafana's ClickHouse plugin expects it. The attributes that moved to a column are put back. */}}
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
WHERE NOT synthetic AND role != 'copy'
