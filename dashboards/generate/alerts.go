package main

import (
	"fmt"

	"github.com/toolspan/toolspan/dashboards"
	"github.com/toolspan/toolspan/internal/query/figures"
)

// rule fires for each row of its query whose one number is over a threshold. The other columns become labels.
type rule struct {
	name, title, summary, board string
	over                        float64
	lasting, sql                string
}

func lastMinutes(minutes int, step string) figures.Range {
	return figures.Range{From: fmt.Sprintf("toUnixTimestamp(now()) - %d", 60*minutes), To: "toUnixTimestamp(now())", Step: step}
}

func rules() []rule {
	perTool := func(figure, enough string) string {
		return fmt.Sprintf("SELECT server, tool, toFloat64(%s) AS value FROM %s WHERE %s GROUP BY server, tool HAVING %s >= 20",
			figure, lastMinutes(15, "0").CallStats(), figures.ToolCalls, enough)
	}
	return []rule{
		{"failure-rate", "A tool is failing", "Over 10% of its calls in the last 15 minutes failed, of at least 20.", "errors", 10, "5m",
			perTool(figures.FailurePercent, "sum(s.failures + s.successes)")},
		{"p95", "A tool is slow", "Its p95 in the last 15 minutes is over 10 seconds, on at least 20 calls.", "latency", 10000, "5m",
			perTool(figures.Percentile(95), "sumIf(s.calls, s.measured)")},
		{"suspicious-drift", "A definition has changed suspiciously", "Read it with toolspan drift diff. Accepting it ends this alert.", "changes", 0, "0s",
			"SELECT server, name, toFloat64(count()) AS value FROM definition_changes WHERE severity = 'suspicious' AND NOT accepted GROUP BY server, name"},
		{"user-volume", "One user's volume is unusual", "This hour or the last had at least 100 calls, and ten times a usual user's hour of the past day.", "users", 0, "0s",
			"SELECT user, toFloat64(peak_per_hour) AS value FROM (" + figures.PerUser(lastMinutes(24*60, "3600"), figures.ToolCalls) + ") WHERE last_unusual >= now() - 7200"},
		{"spend", "One user's spend is high", "Over 200 US dollars, API-equivalent, in the last 24 hours.", "agents", 200, "0s",
			"SELECT user, toFloat64(ifNull(sum(cost_usd), 0)) AS value FROM model_calls WHERE time > now() - 86400 GROUP BY user"},
		{"dropped", "Data was lost", "A collector has lost data in the last hour.", "health", 0, "0s",
			"SELECT what, toFloat64(count) AS value FROM (" + figures.Troubles("time > now() - 3600") + ") WHERE fate = 'lost'"},
		{"heartbeat", "A collector has stopped", "No heartbeat for five minutes. A collector beats with or without traffic, and laptops are left out.", "health", 300, "1m",
			"SELECT collector, toFloat64(now() - max(time)) AS value FROM heartbeats WHERE role = 'collector' AND time > now() - 86400 GROUP BY collector"},
	}
}

func alerts() object {
	var all []object
	for _, r := range rules() {
		// No rows is a quiet night, unless they are heartbeats.
		noData := map[bool]string{true: "Alerting", false: "OK"}[r.name == "heartbeat"]
		all = append(all, object{
			"uid": "toolspan-" + r.name, "title": r.title, "condition": "B", "for": r.lasting, "noDataState": noData, "execErrState": "Error",
			"labels": object{"source": "toolspan"}, "annotations": object{"summary": r.summary, "dashboard": "/d/toolspan-" + r.board},
			"data": []object{
				{"refId": "A", "datasourceUid": dashboards.SourceUID, "relativeTimeRange": object{"from": 900, "to": 0}, "model": query(asTable, r.sql)},
				{"refId": "B", "datasourceUid": "__expr__", "model": object{"refId": "B", "type": "threshold", "expression": "A",
					"conditions": []object{{"evaluator": object{"type": "gt", "params": []float64{r.over}}}}}},
			},
		})
	}
	return object{"apiVersion": 1, "groups": []object{{"orgId": 1, "name": "toolspan", "folder": "toolspan", "interval": "1m", "rules": all}}}
}
