package web

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/toolspan/toolspan/internal/query"
	"github.com/toolspan/toolspan/internal/ui/units"
	"github.com/toolspan/toolspan/internal/ui/web/chart"
)

// chartedNames is how many clients or models get a series of their own.
const chartedNames = 5

// sourceClasses keep each source's colour the same on every chart.
var sourceClasses = map[string]string{"local": "c0", "remote": "c1"}

// callChart returns an empty chart of the range. Link gives the address of a bucket's calls, from the parameters of its range.
func (v *visit) callChart(title string, format func(float64) string, link func(changes ...string) string) *chart.Chart {
	return &chart.Chart{
		Title:  title,
		Format: format,
		Edges:  query.Edges(v.during(), v.step()),
		Link:   func(from, to time.Time) string { return link(v.between(from, to)...) },
	}
}

// narrowedCalls is Calls with some parameters fixed.
func (v *visit) narrowedCalls(fixed ...string) func(...string) string {
	return func(changes ...string) string { return v.Calls(slices.Concat(fixed, changes)...) }
}

func addCalls(c *chart.Chart, source string, at time.Time, calls uint64) {
	c.Add(source, sourceClasses[source], at, new(float64(calls)))
}

// trafficCharts returns those of volume, latency and failures that have anything to show.
func (v *visit) trafficCharts(ctx context.Context, filter query.CallFilter) ([]*chart.Chart, error) {
	points, err := v.reader.TrafficOverTime(ctx, filter, v.step())
	if err != nil {
		return nil, err
	}
	calls := v.callChart("Calls", units.Short, v.Calls)
	latency := v.callChart("Latency", units.Millis, v.narrowedCalls("order", "slowest"))
	latency.Lines = true
	failures := v.callChart("Failure rate", units.Percent, v.narrowedCalls("outcome", anyFailure))
	failures.Lines = true
	failed := "failed"
	if slices.ContainsFunc(points, func(p query.TrafficPoint) bool { return p.AtLeast }) {
		failed = "failed, at least"
	}
	for _, p := range points {
		if p.Calls > p.Remote {
			addCalls(calls, "local", p.Time, p.Calls-p.Remote)
		}
		if p.Remote > 0 {
			addCalls(calls, "remote", p.Time, p.Remote)
		}
		latency.Add("p50", "c0", p.Time, p.P50Ms)
		latency.Add("p95", "c1", p.Time, p.P95Ms)
		latency.Add("p99", "c2", p.Time, p.P99Ms)
		failures.Add(failed, "cbad", p.Time, p.FailurePct)
	}
	return slices.DeleteFunc([]*chart.Chart{calls, latency, failures}, func(c *chart.Chart) bool { return len(c.Series) == 0 }), nil
}

// costChart returns an empty chart of a range, with a bar for so many days. Each leads to its sessions.
func (v *visit) costChart(title string, during query.Range, days int) *chart.Chart {
	return &chart.Chart{
		Title:  title,
		Format: units.Dollars,
		Edges:  query.Edges(during, time.Duration(days)*day),
		Link: func(from, to time.Time) string {
			return address("/sessions", append(v.between(from, to), "order", "cost")...)
		},
	}
}

// noon returns the middle of a day such as 2026-03-01, which is in that day's bucket even if the clocks change.
func (v *visit) noon(date string) time.Time {
	midnight, _ := time.ParseInLocation(time.DateOnly, date, v.zone) // the store has written it
	return midnight.Add(day / 2)
}

// seriesOf returns the name and class under which something is charted: its own if it is among the first few of a ranking.
func seriesOf(name string, ranking []string) (series, class string) {
	if !slices.Contains(first(ranking, chartedNames), name) {
		return "others", "cdim"
	}
	return cmp.Or(name, "unnamed"), ""
}
