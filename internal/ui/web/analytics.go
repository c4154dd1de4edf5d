package web

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/toolspan/toolspan/internal/query/figures"
	"github.com/toolspan/toolspan/internal/query/overview"
	"github.com/toolspan/toolspan/internal/ui/units"
	"github.com/toolspan/toolspan/internal/ui/web/chart"
)

type analyticsData struct {
	*visit
	Has struct{ Spend bool }
	// Traffic.
	Total  overview.Traffic
	Charts []*chart.Chart
	// People.
	Clients []program
	Users   []user
	// Spend.
	Spend  overview.Spend
	Models []overview.Spend
	Agents []score
	// System.
	System *systemData
}

type program struct {
	Client, Versions string
	Calls, Users     float64
	FailurePct       *float64
}

type user struct {
	User                         string
	Calls, Failures, PeakPerHour float64
	Unusual                      bool
	LastSeen                     time.Time
}

type score struct {
	Agent                                    string
	Runs                                     float64
	SuccessPct, MeanMs, MeanCostUSD, CostUSD *float64
}

const chartedNames = 5

func analyticsPage(v *visit) (string, any) {
	v.Page, v.Title = "analytics", "Analytics"
	d := &analyticsData{visit: v}
	loadOne(v, &d.Has, "SELECT toBool(count()) AS spend FROM (SELECT 1 FROM model_calls LIMIT 1 UNION ALL SELECT 1 FROM agent_runs LIMIT 1)")
	switch v.Tab("traffic") {
	case "people":
		v.readRange("7d")
		d.readPeople()
	case "spend":
		v.readRange("30d")
		d.readSpend()
	case "system":
		d.System = readSystem(v)
	default:
		v.readRange("7d")
		loadOne(v, &d.Total, "SELECT "+overview.TrafficColumns+" FROM "+v.whole().ServerStats()+" WHERE "+figures.ToolCalls)
		d.Charts = v.trafficCharts(v.stepped().ServerStats(), figures.ToolCalls)
	}
	return "analytics", d
}

// fold returns the name and class under which a series is charted: its own if it is among the first few.
func fold[Row any](name string, leaders []Row, nameOf func(Row) string) (shown, class string) {
	if !slices.ContainsFunc(leaders[:min(len(leaders), chartedNames)], func(row Row) bool { return nameOf(row) == name }) {
		return "others", "cdim"
	}
	return cmp.Or(name, "unnamed"), ""
}

func (d *analyticsData) readPeople() {
	load(d.visit, &d.Users, figures.PerUser(d.statsBetween(d.From, d.To, 3600), figures.ToolCalls)+" LIMIT 200")
	// One pass gives each client's totals, in the rows with no time, and its calls over time.
	points := rows[struct {
		program
		Time  time.Time
		Total bool
	}](d.visit, fmt.Sprintf(`SELECT client, time, toBool(grouping(time)) AS total, %s AS calls, %s AS failure_pct, uniqIf(user, user != '') AS users,
		arrayStringConcat(arraySlice(arrayReverseSort(groupUniqArrayIf(50)(client_version, client_version != '')), 1, 4), ', ') AS versions
		FROM %s WHERE %s GROUP BY GROUPING SETS ((client), (client, time)) ORDER BY total DESC, calls DESC`, figures.Calls, figures.FailurePercent, d.stepped().CallerStats(), figures.ToolCalls))
	adoption := d.callChart("Calls by client", units.Short, func(from, to string) string { return d.Link("/calls", "from", from, "to", to) })
	for _, p := range points {
		if p.Total {
			d.Clients = append(d.Clients, p.program)
			d.Total.Calls += p.Calls
		} else {
			name, class := fold(p.Client, d.Clients, func(c program) string { return c.Client })
			adoption.Add(name, class, p.Time, &p.Calls)
		}
	}
	d.Clients, d.Charts = d.Clients[:min(len(d.Clients), 100)], []*chart.Chart{adoption}
}

func (d *analyticsData) readSpend() {
	from := " FROM model_calls AS m WHERE " + d.during("m.time")
	var days []overview.Spend
	loadOne(d.visit, &d.Spend, "SELECT "+figures.Spend+from)
	load(d.visit, &d.Models, "SELECT model, "+figures.Spend+from+" GROUP BY model ORDER BY cost_usd DESC, model LIMIT 100")
	load(d.visit, &d.Agents, figures.Scorecard(d.during("r.time"))+" LIMIT 100")
	load(d.visit, &days, "SELECT toString("+figures.LocalDay("m.time", d.zone)+") AS day, model, sum(m.cost_usd) AS cost_usd"+from+" GROUP BY day, model ORDER BY cost_usd DESC")
	d.wait()
	daily := d.costChart("Cost per day", d.To.Add(-2*time.Minute), min(int(d.To.Sub(d.From).Hours()/24)+1, 120))
	for _, day := range days {
		at, _ := time.ParseInLocation(time.DateOnly, day.Day, d.zone)
		name, class := fold(day.Model, d.Models, func(m overview.Spend) string { return m.Model })
		daily.Add(name, class, at.Add(12*time.Hour), day.CostUSD)
	}
	d.Charts = []*chart.Chart{daily}
}
