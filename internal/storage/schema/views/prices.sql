{{/* The rates that the package prices has stored as JSON, in the order in which they are tried. */}}
SELECT
    rate.1 AS model, toDateTime(rate.2, 'UTC') AS since, rate.3 AS over, rate.4 AS input, rate.5 AS write_5m, rate.6 AS write_1h,
    rate.7 AS read, rate.8 AS output, rate.9 AS fast, rate.10 AS web_search, rate.11 AS us_only, rate.12 AS baseline, rate.13 AS custom, place
FROM (
    SELECT JSONExtract(value, 'Array(Tuple(model String, since UInt32, over UInt64, input Float64, write_5m Float64, write_1h Float64,
        read Float64, output Float64, fast Float64, web_search Float64, us_only Float64, baseline Bool, custom Bool))') AS rates
    FROM settings FINAL WHERE name = 'prices')
ARRAY JOIN rates AS rate, arrayEnumerate(rates) AS place
