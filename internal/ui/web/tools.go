package web

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/query"
	"github.com/toolspan/toolspan/internal/query/figures"
	"github.com/toolspan/toolspan/internal/query/overview"
	"github.com/toolspan/toolspan/internal/storage/definitions"
	"github.com/toolspan/toolspan/internal/storage/literal"
	"github.com/toolspan/toolspan/internal/ui/signin"
	"github.com/toolspan/toolspan/internal/ui/units"
	"github.com/toolspan/toolspan/internal/ui/web/chart"
)

type toolsData struct {
	*visit
	Tools       []overview.Traffic
	Trends      map[[2]string]*chart.Chart
	Charts      []*chart.Chart
	Errors      []errorGroup
	Versions    []version
	Changes     []overview.Change
	Callers     []caller
	Definitions []definition
	Repeats     []repeat
	Next        string
	// Total, Unused and their bytes count the tools among the Definitions.
	Total, Unused, Bytes, UnusedBytes float64
}

type errorGroup struct {
	Pattern, Example, Outcome, ErrorCode string
	Calls, Variants                      float64
	Last                                 time.Time
}

type version struct {
	overview.Traffic
	Version string
}

type caller struct {
	ID, User, Client string
	Calls            float64
}

type definition struct {
	Server, Kind, Name, Version, Warnings, Definition string
	Bytes                                             float64
	Calls                                             *float64
}

type repeat struct {
	Server, Tool, Session, Arguments string
	Calls, TotalMs                   float64
	First, Last                      time.Time
}

// repeatsAmong is how many of the latest calls are searched for repeats, since that reads their arguments.
const repeatsAmong = 200_000

func toolsPage(v *visit) (string, any) {
	v.Page, v.Title = "tools", "Tools"
	v.readRange("7d")
	d := &toolsData{visit: v}
	server, method := "true", "method = "+literal.String(cmp.Or(v.Query.Get("method"), mcpspan.ToolsCall))
	if name := v.Query.Get("server"); name != "" {
		server = "server = " + literal.String(name)
	}
	if v.Query.Has("tool") {
		d.readTool("server = "+literal.String(v.Query.Get("server")), method)
		return "tool", d
	}
	switch v.Tab("tools") {
	case "changes":
		d.readChanges(server)
	case "definitions":
		d.readDefinitions(server)
	case "repeats":
		load(v, &d.Repeats, fmt.Sprintf(`SELECT server, tool, session, leftUTF8(any(arguments), 200) AS arguments, count() AS calls, sum(duration_ms) AS total_ms, min(time) AS first, max(time) AS last
			FROM calls AS c WHERE %s AND %s AND time >= %s AND time < %s AND c.arguments NOT IN ('', '{}') AND session != ''
			GROUP BY server, tool, session, cityHash64(c.arguments) HAVING calls >= 3 ORDER BY calls DESC LIMIT 100`, server, method, literal.Time(v.recentStart(repeatsAmong)), literal.Time(v.To)))
	default:
		d.readTools(server + " AND " + method)
	}
	return "tools", d
}

// recentStart returns when about so many of the range's latest calls begin.
func (v *visit) recentStart(calls float64) time.Time {
	for _, hour := range rows[overview.Traffic](v, "SELECT time, "+figures.Calls+" AS calls FROM "+v.statsBetween(v.From, v.To, 3600).ServerStats()+" GROUP BY time ORDER BY time DESC") {
		if calls -= hour.Calls; calls <= 0 {
			return later(hour.Time, v.From)
		}
	}
	return v.From
}

var toolOrders = map[string]func(overview.Traffic) *float64{
	"calls": func(t overview.Traffic) *float64 { return &t.Calls }, "failure": func(t overview.Traffic) *float64 { return t.FailurePct },
	"mean": func(t overview.Traffic) *float64 { return t.MeanMs }, "p50": func(t overview.Traffic) *float64 { return t.P50Ms }, "p95": func(t overview.Traffic) *float64 { return t.P95Ms },
	"p99": func(t overview.Traffic) *float64 { return t.P99Ms }, "max": func(t overview.Traffic) *float64 { return t.MaxMs },
}

func (d *toolsData) readTools(condition string) {
	if words := d.Query.Get("find"); words != "" {
		condition += " AND positionCaseInsensitiveUTF8(concat(server, ' ', tool), " + literal.String(words) + ") > 0"
	}
	d.Tools = rows[overview.Traffic](d.visit, figures.PerTool(d.whole(), condition))
	if by := toolOrders[d.Query.Get("order")]; by != nil {
		slices.SortStableFunc(d.Tools, func(a, b overview.Traffic) int { return cmp.Compare(number(by(b)), number(by(a))) })
	}
	d.Total = float64(len(d.Tools))
	d.Tools, d.Next = page(d.visit, d.Tools)
	d.Trends = map[[2]string]*chart.Chart{}
	step, servers, tools := 4*d.step(), []string{}, []string{}
	for _, t := range d.Tools {
		d.Trends[[2]string{t.Server, t.Tool}] = &chart.Chart{Lines: true, Edges: chart.Even(d.From, d.To, step)}
		servers, tools = append(servers, t.Server), append(tools, t.Tool)
	}
	// The mean is the trend that the rollup gives at almost no cost. A tool's own page has the percentiles'.
	for _, p := range rows[overview.Traffic](d.visit, fmt.Sprintf("SELECT server, tool, time, %s AS mean_ms FROM %s WHERE %s AND (server, tool) IN arrayZip(%s, %s) GROUP BY server, tool, time",
		figures.Mean, d.statsBetween(d.From, d.To, int(step.Seconds())).CallStats(), condition, literal.Strings(servers), literal.Strings(tools))) {
		if trend := d.Trends[[2]string{p.Server, p.Tool}]; trend != nil {
			trend.Add("mean", "c0", p.Time, p.MeanMs)
		}
	}
}

// page returns the rows that the URL asks for, and the address of the next ones.
func page[Row any](v *visit, all []Row) (shown []Row, next string) {
	skip, _ := strconv.Atoi(v.Query.Get("skip"))
	skip = min(max(skip, 0), len(all))
	if shown = all[skip:]; len(shown) > 2*pageRows {
		return shown[:2*pageRows], v.With("skip", fmt.Sprint(skip+2*pageRows))
	}
	return shown, ""
}

// Trend returns a tool's sparkline.
func (d *toolsData) Trend(t overview.Traffic) *chart.Chart {
	return d.Trends[[2]string{t.Server, t.Tool}]
}

// ToolPage returns a tool's address. Its name may be empty.
func (v *visit) ToolPage(server, tool string) string {
	link := v.Link("/tools", "server", server, "method", v.Query.Get("method"))
	if !strings.Contains(link, "?") {
		link += "?"
	}
	return link + "&tool=" + url.QueryEscape(tool)
}

// Transcribed reports whether any tool has times that only a transcript gives.
func (d *toolsData) Transcribed() bool {
	return slices.ContainsFunc(d.Tools, func(t overview.Traffic) bool { return t.TranscriptP50Ms != nil })
}

func (d *toolsData) readTool(server, method string) {
	name := d.Query.Get("tool")
	d.Title = d.Query.Get("server") + " " + name
	own := server + " AND " + method + " AND tool = " + literal.String(name)
	load(d.visit, &d.Tools, figures.PerTool(d.whole(), own))
	load(d.visit, &d.Versions, figures.PerVersion(d.whole(), own+" AND tool_version != ''"))
	load(d.visit, &d.Errors, figures.Errors(own+" AND "+d.during("time"))+" LIMIT 20")
	load(d.visit, &d.Definitions, "SELECT * FROM definitions WHERE kind = 'tool' AND "+server+" AND name = "+literal.String(name))
	d.readChanges(server + " AND kind = 'tool' AND name = " + literal.String(name))
	d.Charts = d.trafficCharts(d.stepped().CallStats(), own, "server", d.Query.Get("server"), "tool", name, "method", d.Query.Get("method"))
}

// trafficCharts returns volume, latency and failures over time. The pairs are the same condition as a link's parameters.
func (v *visit) trafficCharts(stats, condition string, pairs ...string) []*chart.Chart {
	linked := func(more ...string) func(from, to string) string {
		return func(from, to string) string {
			return v.Link("/calls", slices.Concat(pairs, more, []string{"from", from, "to", to})...)
		}
	}
	calls, latency, failures := v.callChart("Calls", units.Short, linked()), v.callChart("Latency", units.Millis, linked("order", "slowest")), v.callChart("Failure rate", units.Percent, linked("outcome", "failed"))
	latency.Lines, failures.Lines = true, true
	type point struct {
		overview.Traffic
		Remote float64
	}
	for _, p := range rows[point](v, fmt.Sprintf("SELECT time, %s, sumIf(s.calls, source = 'remote') AS remote FROM %s WHERE %s GROUP BY time ORDER BY time", overview.TrafficColumns, stats, condition)) {
		for _, source := range []volume{{Source: "local", Calls: new(p.Calls - p.Remote)}, {Source: "remote", Calls: &p.Remote}} {
			if *source.Calls > 0 {
				calls.Add(source.Source, sourceClass(source.Source), p.Time, source.Calls)
			}
		}
		latency.Add("p50", "c0", p.Time, p.P50Ms)
		latency.Add("p95", "c1", p.Time, p.P95Ms)
		latency.Add("p99", "c2", p.Time, p.P99Ms)
		failures.Add("failed", "cbad", p.Time, p.FailurePct)
	}
	return slices.DeleteFunc([]*chart.Chart{calls, latency, failures}, func(c *chart.Chart) bool { return len(c.Series) == 0 })
}

func (d *toolsData) readChanges(condition string) {
	load(d.visit, &d.Changes, "SELECT * FROM definition_changes WHERE "+condition+" ORDER BY accepted, severity = 'info', time DESC LIMIT 100")
	load(d.visit, &d.Callers, figures.CallersSince(condition+" AND "+figures.Unaccepted)+" LIMIT 10 BY id")
}

func (d *toolsData) readDefinitions(condition string) {
	d.Definitions = rows[definition](d.visit, figures.Definitions(figures.Between(time.Time{}, figures.Forever), condition))
	unused := func(row definition) bool { return number(row.Calls) == 0 }
	for _, row := range d.Definitions {
		if row.Kind == "tool" {
			d.Total, d.Bytes = d.Total+1, d.Bytes+row.Bytes
		}
		if unused(row) {
			d.Unused, d.UnusedBytes = d.Unused+1, d.UnusedBytes+row.Bytes
		}
	}
	d.Definitions, d.Next = page(d.visit, slices.DeleteFunc(d.Definitions, func(row definition) bool { return d.Is("unused", "1") && !unused(row) }))
}

func (s *Site) accept(w http.ResponseWriter, v *visit) {
	if !v.Person.Admin {
		http.Error(w, "Only an admin can accept a change.", http.StatusForbidden)
		return
	}
	ids, err := query.UnacceptedIDs(v.request.Context(), s.Writer, "id = "+literal.String(v.request.PostFormValue("id")))
	if err == nil {
		err = definitions.Accept(v.request.Context(), s.Writer, ids, v.Person.Name)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	http.Redirect(w, v.request, signin.LocalPath(v.request.PostFormValue("back")), http.StatusSeeOther)
}
