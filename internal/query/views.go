package query

// View is one of the public views. docs/views.md describes their columns.
type View struct{ Name, About string }

// Views are all of them.
var Views = []View{
	{"calls", "One row per MCP request or built-in tool call, however many observers saw it."},
	{"call_stats(from, to, step, detail)", "Calls and latency histograms over time, by 'server', 'tool' or 'caller'. Fast on any range."},
	{"caller_stats(from, to, step)", "Calls by time, user, client and session. Fast on any range."},
	{"sessions", "One row per session."},
	{"events", "One row per log record: starts, stderr, exits, prompts, replies and activity."},
	{"model_calls", "One row per model response, with its tokens and its API-equivalent cost."},
	{"agent_runs", "One row per sub-agent run."},
	{"definitions", "Each server's current tools, prompts, resources and templates."},
	{"definition_changes", "Each change to one of those, with its diff and severity."},
	{"prices", "The rates behind cost_usd, in US dollars per million tokens."},
	{"heartbeats", "Each collector's reports on itself, and on who has sent to it."},
	{"otel_traces", "Every span, as Grafana Explore expects."},
	{"otel_logs", "Every log record, as Grafana Explore expects."},
}
