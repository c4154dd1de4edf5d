package main

import (
	"fmt"

	"github.com/grafana/grafana-foundation-sdk/go/dashboard"

	"github.com/toolspan/toolspan/internal/query/figures"
)

type board struct {
	name, title, about string
	// variables are those that it shows.
	variables string
	panels    []panel
}

func (b board) build() (dashboard.Dashboard, error) {
	built := dashboard.NewDashboardBuilder(b.title).Uid("toolspan-"+b.name).Description(b.about).Tags([]string{"toolspan"}).
		Time("now-24h", "now").Refresh("1m").Tooltip(dashboard.DashboardCursorSyncCrosshair).
		Link(dashboard.NewDashboardLinkBuilder("toolspan").Type(dashboard.DashboardLinkTypeDashboards).Tags([]string{"toolspan"}).KeepTime(true).IncludeVars(true))
	withVariables(built, b.variables)
	if b.name == "calls" {
		built.WithVariable(dashboard.NewTextBoxVariableBuilder("trace").Label("Trace id"))
	}
	for i, p := range b.panels {
		built.WithPanel(p.Id(uint32(i + 1)))
	}
	return built.Build()
}

func boards() []board {
	const all = "server tool user client method"
	return []board{
		{"overview", "Overview", "What is slow, what is failing, who is affected and what has changed.", all, overview()},
		{"latency", "Latency", "How long calls take, and where the time goes.", all, latency()},
		{"errors", "Errors and logs", "What fails, for whom, and what the servers say.", all, failures()},
		{"users", "Users, clients and sessions", "Who calls, and with what.", "server user client method", users()},
		{"calls", "Calls and traces", "Single calls, and the trace of one. The other dashboards link here.", all, calls()},
		{"changes", "Schema changes", "Tools, prompts and resources that have changed since they were first seen.", "server", changes()},
		{"agents", "Agents and cost", "API-equivalent cost. From transcripts, it is a lower bound.", "user", agents()},
		{"health", "Pipeline health", "Whether toolspan itself is receiving and keeping everything.", "", health()},
	}
}

func total(figure string) string {
	return fmt.Sprintf("SELECT %s AS value FROM %s\nWHERE %s", figure, whole.ServerStats(), ofCalls)
}

// perServer is a figure over time, for each of the 12 servers with the most calls.
func perServer(figure string) string {
	return fmt.Sprintf(`SELECT time, series, value FROM (
  SELECT *, dense_rank() OVER (ORDER BY weight DESC, series) AS place FROM (
    SELECT time, server AS series, %s AS value, sum(%s) OVER (PARTITION BY series) AS weight
    FROM %s WHERE %s GROUP BY time, series))
WHERE place <= 12 ORDER BY time`, figure, figures.Calls, overTime.ServerStats(), ofCalls)
}

// perBusyTool is the same for tools. There are many more of them, so the 12 are picked first.
// They come as one value, since a cluster cannot send a view with arguments to its shards for IN.
func perBusyTool(figure string) string {
	return fmt.Sprintf(`SELECT time, server || ' ' || tool AS series, %s AS value FROM %s
WHERE %s AND has(assumeNotNull((SELECT groupArray((server, tool)) FROM (
  SELECT server, tool FROM %s WHERE %[3]s GROUP BY server, tool ORDER BY %[5]s DESC, server, tool LIMIT 12))), (server, tool))
GROUP BY time, series ORDER BY time`, figure, overTime.CallStats(), ofCalls, whole.CallStats(), figures.Calls)
}

// stack is a count over time for every series, so that the bars add up.
func stack(figure, series, from, condition string) string {
	return fmt.Sprintf("SELECT time, if(%s = '', '(none)', %[1]s) AS series, %s AS value FROM %s\nWHERE %s\nGROUP BY time, series ORDER BY time", series, figure, from, condition)
}

func percentiles() panel {
	return toCalls(lines("Latency percentiles", "Nearest rank, of measured calls. Exact up to 200,000 calls in the range, and within 2% beyond.", "ms",
		fmt.Sprintf("SELECT time, %s FROM %s\nWHERE %s\nGROUP BY time ORDER BY time", figures.Latencies, overTime.ServerStats(), ofCalls)))
}

func perTool() panel {
	return keyed("Tools", "The same figures as toolspan tools.", figures.PerTool(whole, ofCalls), "server", "tool").Height(12)
}

const rateAbout = "Failures among the calls whose outcome is known."

func overview() []panel {
	return []panel{
		stat("Calls", "Each call once, however many observers saw it.", "short", total(figures.Calls)),
		stat("Failure rate", rateAbout, "percent", total(figures.FailurePercent)),
		stat("p50", "Half of the measured calls took no longer.", "ms", total(figures.Percentile(50))),
		stat("p95", "95% of the measured calls took no longer.", "ms", total(figures.Percentile(95))),
		stat("Users", "Distinct users, of any tool.", "short", "SELECT uniqExactIf(user, user != '') AS value FROM "+whole.CallerStats()+"\nWHERE "+ofCallers),
		unaccepted(),
		toCalls(bars("Calls by server", "Calls in each interval.", "short", stack(figures.Calls, "server", overTime.ServerStats(), ofCalls))),
		toCalls(bars("Failures by server", "Failed calls in each interval.", "short", stack(figures.Failures, "server", overTime.ServerStats(), ofCalls))),
		percentiles().Span(24),
		perTool(),
	}
}

func callList(columns, condition, order string, limit int) string {
	return fmt.Sprintf("SELECT time, server, tool, %s, user, client, trace_id FROM calls\nWHERE %s AND %s\nORDER BY %s DESC LIMIT %d", columns, condition, ofRows, order, limit)
}

func latency() []panel {
	p95 := func(title string, trend func(string) string) panel {
		return toCalls(lines(title, "For the 12 with the most calls.", "ms", trend(figures.Percentile(95))).DisplayName("${__field.labels.series}"))
	}
	return []panel{
		percentiles(),
		toCalls(newPanel("heatmap", "Latency heatmap", "Measured calls by duration, in buckets that double.", asSeries, fmt.Sprintf(
			"SELECT time, toString(exp2(ceil(log2(greatest(latency, 1))))) AS le, sum(weight) AS calls\nFROM %s ARRAY JOIN latencies AS latency, weights AS weight\nWHERE measured AND %s\nGROUP BY time, le ORDER BY time",
			overTime.ServerStats(), ofCalls)).Unit("short").DisplayName("${__field.labels.le}").
			Options(object{"calculate": false, "rowsFrame": object{"layout": "le"}, "yAxis": object{"unit": "ms"}, "color": object{"mode": "scheme", "scheme": "Blues"}})),
		p95("p95 by server", perServer),
		p95("p95 by tool", perBusyTool),
		toCalls(lines("Client wait and server time", "Means, over the calls that were seen at both ends. The gap is network, queues and proxies.", "ms", fmt.Sprintf(
			"SELECT time, sum(paired_ms) / sum(paired) AS client_wait_ms, sum(paired_server_ms) / sum(paired) AS server_time_ms FROM %s\nWHERE paired > 0 AND %s\nGROUP BY time ORDER BY time",
			overTime.ServerStats(), ofCalls))),
		keyed("Servers", "Percentiles of each server's calls.", fmt.Sprintf("SELECT server, %s AS calls, %s FROM %s\nWHERE %s\nGROUP BY server ORDER BY calls DESC, server",
			figures.Calls, figures.Latencies, whole.ServerStats(), ofCalls), "server").Span(12),
		perTool(),
		table("Slowest calls", "The 20 slowest that were measured.", callList("duration_ms, server_ms, outcome", "measured AND "+figures.Slowest(whole, "measured AND "+ofCalls, 20), "duration_ms", 20)),
	}
}

func failures() []panel {
	return []panel{
		toCalls(lines("Failure rate by server", rateAbout, "percent", perServer(figures.FailurePercent)).DisplayName("${__field.labels.series}")),
		keyed("Who is affected", "Users with failed calls, of any tool.", fmt.Sprintf("SELECT user, %s AS failures, %s AS failure_pct FROM %s\nWHERE %s\nGROUP BY user HAVING failures > 0 ORDER BY failures DESC, user LIMIT 100",
			figures.Failures, figures.FailurePercent, whole.CallerStats(), ofCallers), "user").Span(12),
		table("Errors by message", "Messages that differ only in numbers and ids are one row.", figures.Errors(ofRows)+" LIMIT 100"),
		table("Latest failures", "The last 100.", callList("outcome, error_code, error_message", "failed AND "+figures.Latest(whole, ofCalls, figures.Failures, 100), "time", 100)),
		newPanel("logs", "Server logs", "Starts, stderr, stray stdout and exits: the last 1,000 lines.", asLogs,
			"SELECT time AS timestamp, description AS body, lower(severity) AS level, map('server', server, 'type', type, 'host', host) AS labels FROM events\nWHERE startsWith(type, 'server.') AND "+
				inRange+" AND "+chosen("server", "user")+"\nORDER BY time DESC LIMIT 1000").Span(24).Height(12).Options(object{"showTime": true, "showLabels": true, "wrapLogMessage": true}),
	}
}

func users() []panel {
	return []panel{
		toCalls(lines("Active users and sessions", "Distinct in each interval.", "short", fmt.Sprintf(
			"SELECT time, uniqExactIf(user, user != '') AS users, uniqExactIf(session, session != '') AS sessions FROM %s\nWHERE %s\nGROUP BY time ORDER BY time", overTime.CallerStats(), ofCallers))),
		toCalls(bars("Calls by client", "Which programs people call from.", "short", stack(figures.Calls, "client", overTime.CallerStats(), ofCallers))),
		keyed("Users", "Unusual means an hour with at least 100 calls, and ten times those of a usual user's hour.", figures.PerUser(stepped("3600"), ofCallers)+" LIMIT 1000", "user").Span(12),
		keyed("Clients", "By version.", fmt.Sprintf("SELECT client, client_version, uniqExactIf(user, user != '') AS users, %s AS calls, %s AS failure_pct FROM %s\nWHERE %s\nGROUP BY client, client_version ORDER BY calls DESC LIMIT 1000",
			figures.Calls, figures.FailurePercent, whole.CallerStats(), ofCallers), "client").Span(12),
		table("Sessions", "The 100 that were active last.", fmt.Sprintf(
			"SELECT session, max(s.user) AS who, max(s.client) AS program, min(first_seen) AS first, max(last_seen) AS last, %s AS calls, %s AS failures FROM %s\nWHERE session != '' AND %s\nGROUP BY session ORDER BY last DESC LIMIT 100",
			figures.Calls, figures.Failures, whole.CallerStats(), ofCallers)),
	}
}

func calls() []panel {
	tags := func(attributes string) string {
		return "arrayMap(k -> map('key', k, 'value', " + attributes + "[k]), mapKeys(" + attributes + "))"
	}
	return []panel{
		table("Calls", "The last 100 in the range. A trace id opens its trace below.", callList("method, outcome, duration_ms, error_message", figures.Latest(whole, ofCalls, figures.Calls, 100), "time", 100)).Height(12),
		newPanel("traces", "Trace", "Every span of the chosen trace.", asTrace, `SELECT TraceId AS traceID, SpanId AS spanID, ParentSpanId AS parentSpanID,
  ServiceName AS serviceName, SpanName AS operationName, toUnixTimestamp64Nano(Timestamp) / 1e6 AS startTime, Duration / 1e6 AS duration,
  `+tags("ResourceAttributes")+" AS serviceTags,\n  "+tags("SpanAttributes")+` AS tags,
  if(StatusCode = 'Error', 2, 0) AS statusCode, StatusMessage AS statusMessage, SpanKind AS kind
FROM otel_traces WHERE TraceId = decodeURLComponent('${trace:percentencode}') ORDER BY Timestamp LIMIT 5000`).Span(24).Height(16),
	}
}

func unaccepted() panel {
	return stat("Changes to review", "Breaking or suspicious changes, of any age, that nobody has accepted.", "short",
		"SELECT count() AS value FROM definition_changes WHERE "+figures.Unaccepted+" AND "+chosen("server"))
}

const bucket = "$__timeInterval(time) AS bucket"

// spread is stack for a view whose rows have their own times.
func spread(figure, series, from, condition string) string {
	return fmt.Sprintf("SELECT bucket AS time, series, value FROM (\nSELECT %s, %s AS series, %s AS value FROM %s\nWHERE %s AND %s\nGROUP BY bucket, series) ORDER BY time",
		bucket, series, figure, from, inRange, condition)
}

func changes() []panel {
	servers := chosen("server")
	return []panel{
		unaccepted().Height(9),
		bars("Changes by severity", "When definitions changed.", "short", spread("count()", "severity", "definition_changes", servers)).Span(20),
		table("Changes", "Those in the range, and any that await review. Accept one with toolspan drift accept ID.",
			"SELECT time, server, kind, name, change, severity, reasons, accepted, id, diff FROM definition_changes\nWHERE ("+inRange+" OR "+figures.Unaccepted+") AND "+servers+"\nORDER BY time DESC LIMIT 500"),
		table("Called since an unaccepted change", "Who has used a tool since it changed.", figures.CallersSince(figures.Unaccepted+" AND "+servers)+" LIMIT 500"),
		table("Definitions", "What each costs in context, and its calls in the range.", figures.Definitions(plain, servers)).Height(12),
	}
}

func agents() []panel {
	condition := inRange + " AND " + chosen("user")
	spent := func(column string) string {
		return "SELECT " + column + " AS value FROM (SELECT " + figures.Spend + "\nFROM model_calls AS m WHERE " + condition + ")"
	}
	by := func(title, column string) panel {
		return table(title, "The same figures as toolspan cost --by "+column+".", fmt.Sprintf("SELECT %s, %s\nFROM model_calls AS m WHERE %s\nGROUP BY %[1]s ORDER BY cost_usd DESC LIMIT 500", column, figures.Spend, condition))
	}
	return []panel{
		stat("Cost", "API-equivalent, without the responses that have no price.", "currencyUSD", spent("cost_usd")).Span(6),
		stat("Tokens", "Input, output, cache writes and cache reads.", "short", spent("input_tokens + output_tokens + cache_write_tokens + cache_read_tokens")).Span(6),
		stat("Saved by cheaper models", "Against the same tokens on Sonnet.", "currencyUSD", spent("saving_usd")).Span(6),
		stat("Unpriced responses", "Their model has no price; see toolspan prices.", "short", spent("unpriced")).Span(6),
		bars("Cost by model", "API-equivalent, in each interval.", "currencyUSD", spread("sum(cost_usd)", "model", "model_calls", chosen("user"))),
		table("Agents", "Sub-agents' runs.", figures.Scorecard(condition)).Span(12),
		by("Models", "model"), by("Users", "user"), by("Projects", "project"),
	}
}

func health() []panel {
	return []panel{
		table("Collectors and senders", "Each one's last contact. A collector is silent after five minutes; a laptop or another sender may be away.", figures.Collectors+" LIMIT 5000"),
		bars("Accepted", "Spans and log records, by the collector's role.", "short", spread("sum(accepted)", "role", "heartbeats", "role != 'sender'")),
		lines("Largest backlog", "What waits on one collector's disk to be stored or sent.", "decbytes", spread("max(backlog_bytes)", "role", "heartbeats", "role != 'sender'")).DisplayName("${__field.labels.series}"),
		table("Lost or refused", "What was refused can be sent again. What was lost cannot.", figures.Troubles(inRange)),
	}
}
