{{/* Private. For each hour: its counter of writes, whether its rollups hold, and about how many calls it has. */}}
SELECT hour, sum(marked) AS writes, writes = sum(done) AS clean, sum(counted) + writes - sum(done) AS size, sum(counted) AS calls
FROM (
    SELECT hour, writes AS marked, toUInt64(0) AS done, toUInt64(0) AS counted FROM marks
    UNION ALL
    SELECT hour, toUInt64(0), writes, calls FROM rolled FINAL)
GROUP BY hour
