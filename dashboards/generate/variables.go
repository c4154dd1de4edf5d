package main

import (
	"fmt"
	"strings"

	"github.com/grafana/grafana-foundation-sdk/go/cog"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"

	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/query/figures"
)

// key is a name as a variable holds it. Names come from strangers, and none of Grafana's quoting is safe in ClickHouse.
func key(column string) string { return "'x' || hex(" + column + ")" }

// chosen returns the condition that some variables stand for. Each has the name of a column.
func chosen(variables ...string) string {
	var conditions []string
	for _, name := range variables {
		conditions = append(conditions, fmt.Sprintf("$__conditionalAll(%s IN (${%s:singlequote}), $%[2]s)", key(name), name))
	}
	return strings.Join(conditions, "\n  AND ")
}

func stepped(step string) figures.Range {
	return figures.Range{From: "toUnixTimestamp($__fromTime)", To: "toUnixTimestamp($__toTime)", Step: step,
		OfCallers: "NOT ($__conditionalAll(0, $user) AND $__conditionalAll(0, $client))", OfTools: "NOT ($__conditionalAll(0, $tool))"}
}

// inRange includes the last second, as call_stats does.
const inRange = "time >= $__fromTime AND time < $__toTime + 1"

var (
	whole, overTime = stepped("0"), stepped("$__interval_s")
	// plain is the whole range, whichever users and clients are chosen.
	plain = figures.Range{From: whole.From, To: whole.To, Step: "0"}
	// These are the filters on call_stats, on caller_stats and on calls.
	ofCalls   = chosen("method", "server", "tool", "user", "client")
	ofCallers = chosen("method", "server", "user", "client")
	ofRows    = inRange + "\n  AND " + ofCalls
)

func text(value string) dashboard.StringOrArrayOfString {
	return dashboard.StringOrArrayOfString{String: cog.ToPtr(value)}
}

func variable(name, from string) *dashboard.QueryVariableBuilder {
	sql := fmt.Sprintf("SELECT %s AS value, if(%s = '', '(none)', %[2]s) AS label FROM %s GROUP BY %[2]s ORDER BY label", key(name), name, from)
	return dashboard.NewQueryVariableBuilder(name).Label(strings.ToUpper(name[:1]) + name[1:]).Datasource(source).
		Query(dashboard.StringOrMap{Map: object{"editorType": "sql", "rawSql": sql}}).Refresh(dashboard.VariableRefreshOnTimeRangeChanged).
		Multi(true).IncludeAll(true).AllValue("''").Current(dashboard.VariableOption{Text: text("All"), Value: text("$__all")})
}

// withVariables adds those that all dashboards share, so that a choice carries over. Those that one does not use are hidden.
func withVariables(b *dashboard.DashboardBuilder, shown string) {
	b.WithVariable(dashboard.NewDatasourceVariableBuilder("datasource").Label("Data source").Type(plugin))
	// Agents have users that no call has. A default that is not among the options would give way to the first.
	users := "(SELECT user FROM " + plain.CallerStats() + " UNION ALL SELECT user FROM model_calls WHERE " + inRange + ")"
	methods := "(SELECT method FROM " + plain.ServerStats() + " UNION ALL SELECT '" + mcpspan.ToolsCall + "')"
	for _, v := range [][2]string{
		{"server", "(SELECT server FROM " + plain.ServerStats() + " UNION ALL SELECT server FROM events WHERE " + inRange + ")"},
		{"tool", plain.CallStats() + " WHERE " + chosen("server")}, {"user", users}, {"client", plain.CallerStats()}, {"method", methods},
	} {
		built := variable(v[0], v[1])
		if v[0] == "method" {
			built.Current(dashboard.VariableOption{Text: text(mcpspan.ToolsCall), Value: text(fmt.Sprintf("x%X", mcpspan.ToolsCall))})
		}
		if !strings.Contains(shown, v[0]) {
			built.Hide(dashboard.VariableHideHideVariable)
		}
		b.WithVariable(built)
	}
}
