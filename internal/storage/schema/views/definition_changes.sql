{{/* Each change to a definition after its first sight. */}}
SELECT
    time, server, kind, name, change, severity, body AS diff,
    CAST(change_id GLOBAL IN (SELECT change_id FROM acceptances), 'Bool') AS accepted,
    change_id AS id, reasons, from_version, to_version
FROM findings FINAL
WHERE change_id != '' AND NOT void
