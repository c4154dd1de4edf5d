package store

import (
	"regexp"
	"strings"
	"unicode"
)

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
	{"heartbeats", "Each collector's reports on itself."},
	{"otel_traces", "Every span, as Grafana Explore expects."},
	{"otel_logs", "Every log record, as Grafana Explore expects."},
}

// searched is the text that the index by_word covers.
const searched = "concat(arguments, ' ', result, ' ', error_message)"

// Search returns a condition on calls: each of the words is in the error message or, with content, in the arguments or the result.
func Search(words string, content bool) string {
	text := "error_message"
	if content {
		text = searched
	}
	conditions := []string{"true"}
	for word := range strings.FieldsFuncSeq(words, unicode.IsSpace) {
		conditions = append(conditions, "positionCaseInsensitiveUTF8("+text+", "+Quote(word)+") > 0")
	}
	return strings.Join(conditions, " AND ")
}

// SearchWhole adds to Search what lets an index skip most calls: each run of ASCII letters and digits must stand as a whole word.
func SearchWhole(words string) string {
	conditions := []string{Search(words, true)}
	for _, word := range wholeWord.FindAllString(strings.ToLower(words), 8) {
		if strings.ContainsFunc(word, func(r rune) bool { return r > unicode.MaxASCII }) {
			continue
		}
		var either []string
		for _, escape := range []string{"", "n", "t"} { // in JSON, a line break or a tab ends in a letter
			either = append(either, "hasToken(lower("+searched+"), "+Quote(escape+word)+")")
		}
		conditions = append(conditions, "("+strings.Join(either, " OR ")+")")
	}
	return strings.Join(conditions, " AND ")
}

// wholeWord is a token as ClickHouse sees one.
var wholeWord = regexp.MustCompile(`[a-z0-9[:^ascii:]]+`)
