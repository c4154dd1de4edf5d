package main

import (
	"fmt"

	"github.com/grafana/grafana-foundation-sdk/go/cog"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"

	"github.com/toolspan/toolspan/internal/query"
)

// Sizes are in the cells of Grafana's grid.
const (
	fullWidth    = 24
	halfWidth    = fullWidth / 2
	quarterWidth = fullWidth / 4

	usualHeight = 9
	tall        = 12
	traceHeight = 16
	// statSize is both the width and the height of a single number.
	statSize = 4
)

// Grafana's names of units.
const (
	inCounts  = "short"
	inMillis  = "ms"
	inPercent = "percent"
	inDollars = "currencyUSD"
	inBytes   = "decbytes"
)

const callsBoard = "/d/" + uidPrefix + "calls?"

type panel = *dashboard.PanelBuilder

func newPanel(kind, title, about string, as shape, shown query.Panel) panel {
	t := newTarget(as, shown.SQL)
	t["datasource"] = source
	return dashboard.NewPanelBuilder().Type(kind).Title(title).Description(about).Datasource(source).WithTarget(t).
		Span(halfWidth).Height(usualHeight)
}

// stat shows a single number.
func stat(title, about, unit string, shown query.Panel) panel {
	return newPanel("stat", title, about, asTable, shown).Unit(unit).Span(statSize).Height(statSize).
		Options(object{"colorMode": "none", "graphMode": "none", "reduceOptions": object{"calcs": []string{"lastNotNull"}}})
}

// lines draws a line for each column.
func lines(title, about, unit string, shown query.Panel) panel {
	options := object{
		"legend":  object{"showLegend": true, "displayMode": "list", "placement": "bottom"},
		"tooltip": object{"mode": "multi", "sort": "desc"},
	}
	return newPanel("timeseries", title, about, asSeries, shown).Unit(unit).Min(0).Options(options).
		Custom(object{"showPoints": "auto", "lineWidth": 2})
}

// namedLines draws a line for each value of the column series.
func namedLines(title, about, unit string, shown query.Panel) panel {
	return lines(title, about, unit, shown).DisplayName("${__field.labels.series}")
}

// bars stacks a bar for each value of the column series.
func bars(title, about, unit string, shown query.Panel) panel {
	return namedLines(title, about, unit, shown).
		Custom(object{"drawStyle": "bars", "fillOpacity": 80, "lineWidth": 0, "stacking": object{"mode": "normal"}})
}

// heatmap has a row for each value of the column le, which is in milliseconds.
func heatmap(title, about string, shown query.Panel) panel {
	return newPanel("heatmap", title, about, asSeries, shown).Unit(inCounts).DisplayName("${__field.labels.le}").Options(object{
		"calculate": false,
		"rowsFrame": object{"layout": "le"},
		"yAxis":     object{"unit": inMillis},
		"color":     object{"mode": "scheme", "scheme": "Blues"},
	})
}

func logs(title, about string, shown query.Panel) panel {
	return newPanel("logs", title, about, asLogs, shown).Span(fullWidth).Height(tall).
		Options(object{"showTime": true, "showLabels": true, "wrapLogMessage": true})
}

func trace(title, about string, shown query.Panel) panel {
	return newPanel("traces", title, about, asTrace, shown).Span(fullWidth).Height(traceHeight)
}

// linkToCalls links each point of a chart to the calls of the two hours around it.
func linkToCalls(chart panel) panel {
	const url = callsBoard + "${__all_variables}&time=${__value.time}&time.window=7200000"
	link := dashboard.NewDashboardLinkBuilder("Show these calls").Type(dashboard.DashboardLinkTypeLink).Url(url)
	return chart.DataLinks([]cog.Builder[dashboard.DashboardLink]{link})
}

// table gives columns their units by how their names end. It links a trace's id to the trace, and a row that has keys to its calls.
func table(title, about string, shown query.Panel) panel {
	const traceURL = callsBoard + "${__url_time_range}&${datasource:queryparam}&var-" + query.TraceVariable + "=${__value.raw:percentencode}"
	p := newPanel("table", title, about, asTable, shown).Span(fullWidth).Options(object{"cellHeight": "sm"})
	p.OverrideByRegexp("/_ms$/", property("unit", inMillis))
	p.OverrideByRegexp("/_pct$/", property("unit", inPercent))
	p.OverrideByRegexp("/_usd$/", property("unit", inDollars))
	p.OverrideByRegexp("/bytes$/", property("unit", inBytes))
	p.OverrideByRegexp("/"+query.KeySuffix+"$/", property("custom.hidden", true))
	p.OverrideByRegexp("/^trace_id$/", linkProperty("Show the trace", traceURL))
	if len(shown.Keys) == 0 {
		return p
	}

	url := callsBoard + "${datasource:queryparam}&${method:queryparam}&${__url_time_range}"
	for _, key := range shown.Keys {
		url += fmt.Sprintf("&var-%s=${__data.fields.%[1]s%s}", key, query.KeySuffix)
	}
	narrowest := shown.Keys[len(shown.Keys)-1]
	return p.OverrideByName(string(narrowest), linkProperty("Show its calls", url))
}

func property(name string, value any) []dashboard.DynamicConfigValue {
	return []dashboard.DynamicConfigValue{{Id: name, Value: value}}
}

func linkProperty(title, url string) []dashboard.DynamicConfigValue {
	return property("links", []object{{"title": title, "url": url}})
}
