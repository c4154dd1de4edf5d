{{/* Each collector's reports on itself, and on who has sent to it. */}}
SELECT
    time, collector, host, user, JSONExtractString(report, 'role') AS role, JSONExtractString(report, 'version') AS version,
    JSONExtractUInt(report, 'backlog_bytes') AS backlog_bytes, JSONExtractUInt(report, 'accepted') AS accepted,
    JSONExtract(report, 'lost', 'Map(String, UInt64)') AS lost, JSONExtract(report, 'refused', 'Map(String, UInt64)') AS refused,
    JSONExtractUInt(report, 'stuck_seconds') AS stuck_seconds, JSONExtract(report, 'instances', 'Array(String)') AS instances
FROM pulses FINAL
