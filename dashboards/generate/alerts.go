package main

import (
	"github.com/prometheus/common/model"

	"github.com/toolspan/toolspan/dashboards"
	"github.com/toolspan/toolspan/internal/query"
)

// ruleBoards names the dashboard that each rule's notices lead to.
var ruleBoards = map[string]string{
	"failure-rate":     "errors",
	"p95":              "latency",
	"suspicious-drift": "changes",
	"user-volume":      "users",
	"spend":            "agents",
	"dropped":          "health",
	"heartbeat":        "health",
}

// alerts returns the rules as a provisioning file.
func alerts() object {
	var rules []object
	for _, rule := range query.AlertRules() {
		rules = append(rules, alert(rule))
	}
	group := object{"orgId": 1, "name": "toolspan", "folder": "toolspan", "interval": "1m", "rules": rules}
	return object{"apiVersion": 1, "groups": []object{group}}
}

// alert is a rule in two steps: A runs its SQL, and B compares each row with the threshold.
func alert(rule query.AlertRule) object {
	noData := "OK"
	if rule.FiresOnNoRows {
		noData = "Alerting"
	}
	run := object{
		"refId":         "A",
		"datasourceUid": dashboards.SourceUID,
		// Grafana wants a range in seconds, though the SQL has its own.
		"relativeTimeRange": object{"from": 900, "to": 0},
		"model":             newTarget(asTable, rule.SQL),
	}
	over := object{"evaluator": object{"type": "gt", "params": []float64{rule.Threshold}}}
	compare := object{
		"refId":         "B",
		"datasourceUid": "__expr__",
		"model":         object{"refId": "B", "type": "threshold", "expression": "A", "conditions": []object{over}},
	}
	return object{
		"uid":          uidPrefix + rule.Name,
		"title":        rule.Title,
		"data":         []object{run, compare},
		"condition":    "B",
		"for":          model.Duration(rule.For).String(),
		"noDataState":  noData,
		"execErrState": "Error",
		"labels":       object{"source": "toolspan"},
		"annotations":  object{"summary": rule.Summary, "dashboard": "/d/" + uidPrefix + ruleBoards[rule.Name]},
	}
}
