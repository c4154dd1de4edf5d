package main

import (
	"github.com/grafana/grafana-foundation-sdk/go/cog/variants"
	"github.com/grafana/grafana-foundation-sdk/go/common"
)

const (
	plugin        = "grafana-clickhouse-datasource"
	pluginVersion = "4.20.0"
)

// source is the data source that the viewer has chosen.
var source = common.DataSourceRef{Type: new(plugin), Uid: new("${datasource}")}

// object is JSON that the foundation SDK has no type for.
type object = map[string]any

// shape is how the plugin presents a result. The numbers are the plugin's.
type shape int

const (
	asSeries shape = iota
	asTable
	asLogs
	asTrace
)

var queryTypes = map[shape]string{asSeries: "timeseries", asTable: "table", asLogs: "logs", asTrace: "traces"}

// target is a query of the plugin.
type target variants.UnknownDataquery

func newTarget(as shape, sql string) target {
	return target{"refId": "A", "editorType": "sql", "pluginVersion": pluginVersion, "format": as, "queryType": queryTypes[as], "rawSql": sql}
}

func (t target) Build() (variants.Dataquery, error) { return variants.UnknownDataquery(t), nil }
