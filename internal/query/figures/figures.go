// Package figures defines each headline figure once, as SQL on the public views,
// so that the commands, the page and the dashboards cannot disagree.
package figures

import (
	"fmt"
	"strings"
	"time"

	"github.com/toolspan/toolspan/internal/model/mcpspan"
)

// ToolCalls selects what the headline figures cover.
const ToolCalls = "method = '" + mcpspan.ToolsCall + "'"

// These aggregate the rows of call_stats or, the first three, of caller_stats, under the alias s.
const (
	Calls    = "sum(s.calls)"
	Failures = "sum(s.failures)"
	// FailurePercent leaves out the calls whose outcome is not known. It is NULL if that is all of them.
	FailurePercent = "100 * sum(s.failures) / nullIf(sum(s.failures + s.successes), 0)"
	Max            = "maxIf(s.max_ms, s.measured)"
	Mean           = "sumIf(s.total_ms, s.measured) / nullIf(sumIf(s.calls, s.measured), 0)"
	// transcriptMedian is of the times that only a transcript gives, which include the wait for permission.
	transcriptMedian = "toFloat64(quantileExactWeightedArrayIf(0.5)(s.latencies, s.weights, NOT s.measured)) + 0 * maxIf(s.max_ms, NOT s.measured)"
)

// Percentile returns the latency that 50, 95 or 99 percent of calls did not exceed: the nearest rank, not an average of two.
// All three share one aggregation. The small subtractions keep rounding from taking the next rank up.
func Percentile(percent int) string {
	all := "quantilesExactWeightedArrayIf(0.5 - 1e-12, 0.95 - 1e-12, 0.99 - 1e-12)(s.latencies, s.weights, s.measured)"
	return fmt.Sprintf("if(%[1]s IS NULL, NULL, least(toFloat64(%[2]s[%[3]d]), %[1]s))", Max, all, map[int]int{50: 1, 95: 2, 99: 3}[percent])
}

// Range is the arguments of call_stats and caller_stats, as SQL.
type Range struct {
	From, To string
	// Step is the width of a time bucket in seconds, or 0 for one bucket.
	Step string
	// OfCallers and OfTools, if set, are conditions under which a filter needs those columns of call_stats. Each is slower.
	OfCallers, OfTools string
}

// Between returns a range with one bucket.
func Between(from, to time.Time) Range {
	seconds := func(t time.Time) string { return fmt.Sprint(min(max(t.Unix(), 0), Forever.Unix())) }
	return Range{From: seconds(from), To: seconds(to), Step: "0"}
}

// Forever is later than any call.
var Forever = time.Unix(9e9, 0)

// CallStats returns the view for a FROM clause.
func (r Range) CallStats() string { return r.callStats("'tool'") }

// ServerStats is CallStats for a query that does not tell tools apart.
func (r Range) ServerStats() string {
	if r.OfTools == "" {
		return r.callStats("'server'")
	}
	return r.callStats("if(" + r.OfTools + ", 'tool', 'server')")
}

func (r Range) callStats(detail string) string {
	if r.OfCallers != "" {
		detail = "if(" + r.OfCallers + ", 'caller', " + detail + ")"
	}
	return fmt.Sprintf("call_stats(from = %s, to = %s, step = %s, detail = %s) AS s", r.From, r.To, r.Step, detail)
}

// CallerStats returns the view for a FROM clause.
func (r Range) CallerStats() string {
	return fmt.Sprintf("caller_stats(from = %s, to = %s, step = %s) AS s", r.From, r.To, r.Step)
}

// Latencies are the columns p50_ms, p95_ms and p99_ms.
var Latencies = fmt.Sprintf("round(%s, 3) AS p50_ms, round(%s, 3) AS p95_ms, round(%s, 3) AS p99_ms", Percentile(50), Percentile(95), Percentile(99))

// PerTool returns a query for each tool's calls, failures and latency, among the calls that a condition selects.
func PerTool(r Range, condition string) string {
	return fmt.Sprintf(`SELECT server, tool, %s AS calls, %s AS failures, round(%s, 2) AS failure_pct, round(%s, 3) AS mean_ms,
  %s, round(%s, 3) AS max_ms, round(%s, 3) AS transcript_p50_ms
FROM %s
WHERE %s
GROUP BY server, tool
ORDER BY calls DESC, server, tool`, Calls, Failures, FailurePercent, Mean, Latencies, Max, transcriptMedian, r.CallStats(), condition)
}

// Spend are the columns of a cost report on model_calls, under the alias m. Responses with no price are counted apart.
const Spend = `count() AS responses, sum(m.input_tokens) AS input_tokens, sum(m.output_tokens) AS output_tokens,
  sum(m.cache_write_tokens) AS cache_write_tokens, sum(m.cache_read_tokens) AS cache_read_tokens,
  round(sum(m.cost_usd), 6) AS cost_usd, round(sum(m.saving_usd), 6) AS saving_usd, countIf(m.cost_usd IS NULL) AS unpriced`

// Scorecard returns a query for each agent's runs, success rate and cost.
func Scorecard(condition string) string {
	return `SELECT agent, count() AS runs, round(100 * avg(toUInt8(r.succeeded)), 1) AS success_pct, round(avg(r.duration_ms)) AS mean_ms,
  round(avg(r.cost_usd), 6) AS mean_cost_usd, round(sum(r.cost_usd), 6) AS cost_usd
FROM agent_runs AS r WHERE ` + condition + " GROUP BY agent ORDER BY runs DESC, agent"
}

// isUnusual is true of a user whose peak hour has at least 100 calls and ten times the hour of a usual user.
func isUnusual(peak, usual string) string {
	return fmt.Sprintf("(%s >= 100 AND %[1]s >= 10 * %s)", peak, usual)
}

// PerUser returns a query for each user's calls, which marks unusual volume. Its range must have a step of one hour.
func PerUser(r Range, condition string) string {
	return fmt.Sprintf(`SELECT user, sum(made) AS calls, sum(failed) AS failures, max(made) AS peak_per_hour, toBool(max(%s)) AS unusual,
  maxIfOrNull(time, %[1]s) AS last_unusual, max(last) AS last_seen
FROM (
  SELECT *, quantileExactLow(0.5)(made) OVER () AS usual FROM (
    SELECT user, time, %[2]s AS made, %s AS failed, max(last_seen) AS last FROM %s WHERE user != '' AND %s GROUP BY user, time))
GROUP BY user
ORDER BY calls DESC, user`, isUnusual("made", "usual"), Calls, Failures, r.CallerStats(), condition)
}

// Unaccepted selects the changes that need a person's look.
const Unaccepted = "NOT accepted AND severity != 'info'"

// LocalDay returns SQL for the date of a time in a zone. It spells out the zone's offsets,
// since Go knows the local zone's rules on every system, and its name on few.
func LocalDay(column string, zone *time.Location) string {
	var starts, offsets []string
	for at := time.Date(2015, 1, 1, 0, 0, 0, 0, time.UTC).In(zone); !at.IsZero() && at.Year() <= time.Now().Year()+1; _, at = at.ZoneBounds() {
		_, offset := at.Zone()
		starts, offsets = append(starts, fmt.Sprint(at.Unix())), append(offsets, fmt.Sprint(offset))
	}
	seconds, from := "toInt64(toUnixTimestamp("+column+"))", "["+strings.Join(starts, ", ")+"]"
	return fmt.Sprintf("toDate(toDateTime(%s + transform(roundDown(%[1]s, %s), %[2]s, [%s], toInt64(0)), 'UTC'))", seconds, from, strings.Join(offsets, ", "))
}

// CallersSince returns a query for who has called each changed tool since, among the changes that a condition selects.
func CallersSince(condition string) string {
	return `SELECT d.id AS id, c.user AS user, c.client AS client, count() AS calls, max(c.time) AS last_call
FROM calls AS c GLOBAL JOIN (SELECT id, server, name, time FROM definition_changes WHERE kind = 'tool' AND ` + condition + `) AS d ON c.server = d.server AND c.tool = d.name
WHERE c.` + ToolCalls + ` AND c.time >= d.time AND c.time >= (SELECT min(time) FROM definition_changes WHERE ` + condition + `)
GROUP BY id, user, client ORDER BY id, calls DESC, user`
}

// Definitions returns a query for each current definition that a condition selects, with its size and its calls in a range.
func Definitions(r Range, condition string) string {
	return fmt.Sprintf(`SELECT d.server AS server, d.kind AS kind, d.name AS name, d.version AS version, d.bytes AS bytes, if(d.kind = 'tool', used.calls, NULL) AS calls, d.warnings AS warnings
FROM (SELECT * FROM definitions WHERE %s) AS d
GLOBAL LEFT JOIN (SELECT server, tool, %s AS calls FROM %s WHERE %s GROUP BY server, tool) AS used ON used.server = d.server AND used.tool = d.name
ORDER BY server, kind DESC, bytes DESC, name`, condition, Calls, r.CallStats(), ToolCalls)
}

// PerVersion returns a query that compares the versions of the tools that a condition selects.
func PerVersion(r Range, condition string) string {
	return fmt.Sprintf("SELECT tool_version AS version, %s AS calls, round(%s, 2) AS failure_pct, %s FROM %s WHERE %s AND %s GROUP BY version ORDER BY calls DESC",
		Calls, FailurePercent, Latencies, r.CallStats(), ToolCalls, condition)
}

// Troubles returns a query for what collectors have lost or refused, in the heartbeats that a condition selects.
func Troubles(condition string) string {
	return `SELECT trouble.1 AS fate, trouble.2 AS what, sum(trouble.3) AS count, max(time) AS last
FROM heartbeats ARRAY JOIN arrayConcat(arrayMap((k, v) -> ('lost', k, v), mapKeys(lost), mapValues(lost)), arrayMap((k, v) -> ('refused', k, v), mapKeys(refused), mapValues(refused))) AS trouble
WHERE ` + condition + " GROUP BY fate, what ORDER BY fate, count DESC"
}

// Errors returns a query that groups the failed calls that a condition selects by message, with its numbers and ids taken out.
func Errors(condition string) string {
	return `SELECT replaceRegexpAll(message, '[0-9a-fA-F-]{8,}|[0-9]+', '#') AS pattern, argMax(message, latest) AS example, outcome, error_code,
  sum(made) AS calls, count() AS variants, max(latest) AS last
FROM (SELECT error_message AS message, outcome, error_code, count() AS made, max(time) AS latest FROM calls WHERE failed AND ` + condition + ` GROUP BY ALL)
GROUP BY pattern, outcome, error_code
ORDER BY calls DESC, pattern`
}

// Collectors is a query for each collector's and sender's last contact. A collector is silent after five minutes,
// while the others may be away. A sender that reports on itself is listed only as that.
const Collectors = `SELECT collector, argMax(h.user, time) AS user, argMax(h.role, time) AS role, argMax(h.version, time) AS version, max(time) AS last,
  multiIf(last > now() - if(role = 'collector', 300, 900), 'up', role = 'collector', 'silent', 'away') AS state,
  if(role = 'sender', NULL, argMax(h.backlog_bytes, time)) AS backlog_bytes, sumIf(h.accepted, time > now() - 86400) AS accepted
FROM heartbeats AS h WHERE h.role != 'sender' OR h.user GLOBAL NOT IN (SELECT user FROM heartbeats WHERE role != 'sender')
GROUP BY collector ORDER BY role, last DESC`

// Slowest returns a condition on calls that keeps at least the n slowest, among those that another condition
// selects in a range. The rollups tell which hours and durations can hold them, so that few calls are read.
func Slowest(r Range, condition string, n int) string {
	r.Step = "3600"
	hours := fmt.Sprintf("(SELECT (groupArray(toUInt32(time)), if(count() < %[1]d, 0, ifNull(min(slowest), 0))) FROM (SELECT time, max(max_ms) AS slowest FROM %s WHERE %s "+
		"GROUP BY time ORDER BY slowest DESC LIMIT %[1]d))", n, r.ServerStats(), condition)
	return fmt.Sprintf("duration_ms >= assumeNotNull(%s).2 AND toStartOfHour(time) GLOBAL IN (SELECT toDateTime(arrayJoin(assumeNotNull(%[1]s).1), 'UTC'))", hours)
}

// Latest is like Slowest, for the last n of the calls that a figure counts.
func Latest(r Range, condition, figure string, n int) string {
	r.Step = "3600"
	return fmt.Sprintf("time >= assumeNotNull((SELECT greatest(maxIf(time, since >= %d), toDateTime(100000)) FROM (SELECT time, sum(%s) OVER (ORDER BY time DESC) AS since FROM %s WHERE %s GROUP BY time)))",
		n, figure, r.ServerStats(), condition)
}
