{{/* One row for each log record. */}}
SELECT time, type, server, session, body AS description, severity_text AS severity, user, host,
    observer AS seen_by, if(empty(l.trace_id), '', lower(hex(l.trace_id))) AS trace_id, lower(hex(l.id)) AS id, attributes, instance
FROM logs AS l FINAL
WHERE NOT copy
