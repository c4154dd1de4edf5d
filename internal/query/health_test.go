package query

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/toolspan/toolspan/internal/query/querytest"
	"github.com/toolspan/toolspan/internal/storage/embedded"
)

func TestOverview(t *testing.T) {
	r := newReader(t)
	o := ask(r.Overview(t.Context(), minute(60))).get(t)
	assert.Equal(t, ask(r.Traffic(t.Context(), ToolCalls(theHour))).get(t), o.Total)
	assert.Equal(t,
		[]string{"broken|failing|0", "shop|unknown|8", "AWKWARD|unknown|1", "legacy|unknown|1", "gone|stopped|0"},
		ask(o.Servers, nil).rows(t, "Server", "State", "Calls"))
	assert.Equal(t, []string{"no such module", "exit status 1"}, ask(o.Servers[0].Output, nil).rows(t, "Description"))
	assert.Empty(t, o.Servers[1].Output, "it has answered since its error")
	assert.Equal(t, []string{"2026-09-06|0.6", "2026-09-07|0.4"}, ask(o.Week, nil).rows(t, "Day", "CostUSD"))
	assert.EqualValues(t, 3, o.Today.Responses)
	assert.EqualValues(t, 1, o.RunsToday)
	assert.Equal(t, []string{"wait|s2"}, ask(o.Running, nil).rows(t, "Tool", "Session"))
	assert.Equal(t, []string{"search"}, ask(o.Drift, nil).rows(t, "Name"))

	later := ask(r.Overview(t.Context(), minute(0).AddDate(0, 0, 10))).get(t)
	later.Drift = nil // a change waits for review however old it is
	assert.Equal(t, &Overview{}, later)
}

func TestHealth(t *testing.T) {
	r := newReader(t)
	ctx := t.Context()
	assert.Equal(t,
		[]string{"hub|collector|2|silent|9|7", "travels|laptop|2|away|0|0"},
		ask(r.Collectors(ctx, Page{})).rows(t, "Collector", "Role", "Version", "State", "BacklogBytes", "Accepted"))
	assert.Equal(t, []string{"lost|lines|1", "refused|spans|2"}, ask(r.Troubles(ctx, day)).rows(t, "Fate", "What", "Count"))
	assert.Equal(t, []string{"lost|5", "refused|2"}, ask(r.Troubles(ctx, 7*day)).rows(t, "Fate", "Count"))
	assert.Equal(t, []string{"otlp|12:12"}, ask(r.Arrivals(ctx, time.Since(querytest.BulkStart))).rows(t))
	assert.Empty(t, ask(r.Arrivals(ctx, time.Hour)).get(t))
	assert.Regexp(t, `^\d+\.\d+`, ask(r.ClickHouseVersion(ctx)).get(t))
}

func TestViews(t *testing.T) {
	r := newReader(t)
	assert.Equal(t, []string{
		"calls|516|12:00|12:12",
		"otel_traces|523|12:00|12:12",
		"events|12|12:00|12:31",
		"model_calls|4|23:00|12:11",
		"agent_runs|1|12:09|12:09",
		"definitions|3|12:00|12:03",
		"definition_changes|3|12:01|12:03",
	}, ask(r.ViewSizes(t.Context())).rows(t))

	views := ask(r.Views(t.Context())).get(t)
	assert.Len(t, views, len(publicViews))
	assert.Regexp(t, "^time, server, method, tool, ", views[0].Columns)
	viewer := NewReader(querytest.Login(t, embedded.Viewer), time.UTC)
	assert.False(t, slices.ContainsFunc(ask(viewer.Views(t.Context())).get(t), func(v View) bool { return v.Name == "otel_logs" }))
}
