{{/* Each server's current tools, prompts, resources and templates. */}}
SELECT server, kind, name, body AS definition, size AS bytes, to_version AS version, time AS since, reasons AS warnings
FROM (SELECT * EXCEPT version FROM findings FINAL WHERE change_id = '' AND NOT void)
