package main

import (
	"github.com/grafana/grafana-foundation-sdk/go/cog"
	"github.com/grafana/grafana-foundation-sdk/go/cog/variants"
	"github.com/grafana/grafana-foundation-sdk/go/common"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
)

const plugin = "grafana-clickhouse-datasource"

var source = common.DataSourceRef{Type: cog.ToPtr(plugin), Uid: cog.ToPtr("${datasource}")}

type object = map[string]any

// format is how the plugin shapes a result.
type format int

const (
	asSeries format = iota
	asTable
	asLogs
	asTrace
)

// target is a query of the plugin, which the foundation SDK has no type for.
type target variants.UnknownDataquery

func (t target) Build() (variants.Dataquery, error) { return variants.UnknownDataquery(t), nil }

func query(shape format, sql string) target {
	return target{"refId": "A", "editorType": "sql", "pluginVersion": "4.20.0", "format": shape, "rawSql": sql,
		"queryType": [...]string{"timeseries", "table", "logs", "traces"}[shape]}
}

type panel = *dashboard.PanelBuilder

func newPanel(kind, title, about string, shape format, sql string) panel {
	q := query(shape, sql)
	q["datasource"] = source
	return dashboard.NewPanelBuilder().Type(kind).Title(title).Description(about).Datasource(source).WithTarget(q).Span(12).Height(9)
}

func stat(title, about, unit, sql string) panel {
	return newPanel("stat", title, about, asTable, sql).Unit(unit).Span(4).Height(4).
		Options(object{"colorMode": "none", "graphMode": "none", "reduceOptions": object{"calcs": []string{"lastNotNull"}}})
}

var legend = object{"legend": object{"showLegend": true, "displayMode": "list", "placement": "bottom"}, "tooltip": object{"mode": "multi", "sort": "desc"}}

func lines(title, about, unit, sql string) panel {
	return newPanel("timeseries", title, about, asSeries, sql).Unit(unit).Min(0).Options(legend).Custom(object{"showPoints": "auto", "lineWidth": 2})
}

// bars stacks a series for each value of the query's column "series".
func bars(title, about, unit, sql string) panel {
	return lines(title, about, unit, sql).DisplayName("${__field.labels.series}").
		Custom(object{"drawStyle": "bars", "fillOpacity": 80, "lineWidth": 0, "stacking": object{"mode": "normal"}})
}

func link(title, url string) *dashboard.DashboardLinkBuilder {
	return dashboard.NewDashboardLinkBuilder(title).Type(dashboard.DashboardLinkTypeLink).Url(url)
}

const callsURL = "/d/toolspan-calls?${datasource:queryparam}&${method:queryparam}&"

// toCalls links each point of a chart to the calls of the two hours around it.
func toCalls(chart panel) panel {
	return chart.DataLinks([]cog.Builder[dashboard.DashboardLink]{
		link("Show these calls", "/d/toolspan-calls?${__all_variables}&time=${__value.time}&time.window=7200000"),
	})
}

// table gives columns their units by how their names end, and links those that name something.
func table(title, about, sql string) panel {
	p := newPanel("table", title, about, asTable, sql).Span(24).Options(object{"cellHeight": "sm"})
	set := func(columns, property string, value any) {
		p.OverrideByRegexp("/"+columns+"/", []dashboard.DynamicConfigValue{{Id: property, Value: value}})
	}
	set("_ms$", "unit", "ms")
	set("_pct$", "unit", "percent")
	set("_usd$", "unit", "currencyUSD")
	set("bytes$", "unit", "decbytes")
	set("_key$", "custom.hidden", true)
	set("^trace_id$", "links", []object{{"title": "Show the trace", "url": "/d/toolspan-calls?${__url_time_range}&${datasource:queryparam}&var-trace=${__value.raw:percentencode}"}})
	return p
}

// keyed is a table whose rows lead to their calls, by the variables that have the names of some of its columns.
func keyed(title, about, sql string, columns ...string) panel {
	keys, url := "", callsURL+"${__url_time_range}"
	for _, column := range columns {
		keys += ", " + key(column) + " AS " + column + "_key"
		url += "&var-" + column + "=${__data.fields." + column + "_key}"
	}
	return table(title, about, "SELECT *"+keys+" FROM (\n"+sql+")").
		OverrideByName(columns[len(columns)-1], []dashboard.DynamicConfigValue{{Id: "links", Value: []object{{"title": "Show its calls", "url": url}}}})
}
