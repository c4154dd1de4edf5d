{{/* One row for each model response, priced as it is read, so that a corrected price holds for all history. */}}
{{/* The last rate that applies to a request prices all of it. Rates are numbered, with 0 for none. */}}
{{define "rate"}}arrayLast(i -> table.2[i] <= u.time AND table.3[i] < greatest(u.input + u.cache_write + u.cache_read, 1), {{.}}){{end}}
{{define "tokens"}}(u.input * table.4[{{.}}] + (u.cache_write - least(u.cache_write_1h, u.cache_write)) * table.5[{{.}}]
    + least(u.cache_write_1h, u.cache_write) * table.6[{{.}}] + u.cache_read * table.7[{{.}}] + u.output * table.8[{{.}}]) / 1e6
    * if(u.us_only, table.11[{{.}}], 1){{end}}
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
WHERE NOT u.absorbed
