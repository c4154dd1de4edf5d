package chart_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolspan/toolspan/internal/ui/web/chart"
)

var noon = time.Date(2026, 9, 7, 12, 0, 0, 0, time.UTC)

func minute(n int) time.Time { return noon.Add(time.Duration(n) * time.Minute) }

func even(from, to time.Time, step time.Duration) (edges []time.Time) {
	for edge := from; !edge.After(to); edge = edge.Add(step) {
		edges = append(edges, edge)
	}
	return edges
}

// newChart has four buckets of a minute.
func newChart() *chart.Chart {
	return &chart.Chart{
		Edges:  even(minute(0), minute(4), time.Minute),
		Format: func(value float64) string { return fmt.Sprint(value) },
		Link:   func(from, to time.Time) string { return from.Format("04") + "-" + to.Format("04") },
	}
}

func TestBarsStack(t *testing.T) {
	c := newChart()
	c.Add("local", "", minute(0), new(3.0))
	c.Add("local", "", minute(1).Add(-time.Second), new(1.0))
	c.Add("remote", "cdim", minute(0), new(3.0))
	c.Add("idle", "", minute(3), new(0.0))
	c.Add("unknown", "", minute(1), nil)
	c.Add("early", "", minute(0).Add(-time.Second), new(1.0))
	c.Add("late", "", minute(4), new(1.0))

	require.Len(t, c.Series, 3)
	assert.Equal(t, "c1", c.Series[2].Class, "a series with a class of its own takes no colour")
	assert.Equal(t, "8", c.Top())
	assert.Equal(t, []chart.Column{
		{Link: "00-01", Tip: "12:00\nlocal: 4\nremote: 3", Parts: []chart.Part{{Class: "c0", Height: 50}, {Class: "cdim", Height: 37.5}}},
		{Link: "01-02", Tip: "12:01"},
		{Link: "02-03", Tip: "12:02"},
		{Link: "03-04", Tip: "12:03\nidle: 0"},
	}, c.Columns())
}

func TestLinesDoNotStackAndBreakAtGaps(t *testing.T) {
	c := newChart()
	c.Lines = true
	c.Add("p50", "", minute(0), new(10.0))
	c.Add("p50", "", minute(1), new(20.0))
	c.Add("p50", "", minute(3), new(0.0))
	c.Add("p95", "", minute(1), new(40.0))
	assert.Equal(t, "40", c.Top())
	assert.Equal(t, "M12.50 75.00h0L37.50 50.00h0M87.50 100.00h0", c.Path(c.Series[0]))
	assert.Equal(t, []chart.Part{{Class: "c0"}}, c.Columns()[3].Parts, "a line has a point at zero")
}

func TestTheScaleEndsOnARoundNumber(t *testing.T) {
	for highest, want := range map[float64]string{0: "1", 0.3: "0.4", 1: "1", 11: "20", 81: "100", 600: "600", 6001: "8000"} {
		c := newChart()
		c.Add("calls", "", noon, &highest)
		assert.Equal(t, want, c.Top(), highest)
	}
}

func TestTicksAreAsBriefAsTheRangeAllows(t *testing.T) {
	const day = 24 * time.Hour
	for _, test := range []struct {
		length, step time.Duration
		want         []string
	}{
		{length: time.Minute, step: 15 * time.Second, want: []string{"12:00:00", "12:00:15", "12:00:45"}},
		{length: time.Hour, step: 15 * time.Minute, want: []string{"12:00", "12:15", "12:45"}},
		{length: day, step: time.Hour, want: []string{"7 Sep 12:00", "7 Sep 23:00", "8 Sep 11:00"}},
		{length: 4 * day, step: 6 * time.Hour, want: []string{"7 Sep", "9 Sep", "11 Sep"}},
		{length: 365 * day, step: day, want: []string{"7 Sep 2026", "8 Mar 2027", "6 Sep 2027"}},
	} {
		c := &chart.Chart{Edges: even(noon, noon.Add(test.length), test.step)}
		assert.Equal(t, test.want, c.Ticks())
	}
}
