package web

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/storage/literal"
)

const maxWaterfall = 300

type callData struct {
	*visit
	Call      call
	Observers []*span
	Stages    []stage
	Waterfall []*span
	// Output is what its server printed while it ran.
	Output []event
}

// span is a row of the view otel_traces.
type span struct {
	Time                                   time.Time
	ID, Parent, Trace, Name, Service, Code string
	Millis                                 float64
	Attributes                             map[string]string
	// Depth, Left and Width place it in the waterfall.
	Depth       int
	Left, Width float64
	Observes    bool
}

type stage struct {
	Name   string
	Millis float64
}

func readCall(v *visit, id string) *callData {
	// Matching can move a call's row a little, and its old address should still lead to it.
	at, err := time.Parse(time.RFC3339Nano, v.Query.Get("at"))
	v.fail(http.StatusBadRequest, err)
	columns := "SELECT * FROM calls WHERE "
	found := rows[call](v, columns+v.at()+" AND span_id = "+literal.String(id))
	if len(found) == 0 {
		found = rows[call](v, columns+within("time", at.Add(-15*time.Minute), at.Add(1))+" AND has(span_ids, "+literal.String(id)+")")
	}
	if len(found) == 0 {
		v.fail(http.StatusNotFound, errGone)
		return &callData{visit: v}
	}
	return &callData{visit: v, Call: found[0]}
}

func callPage(v *visit) (string, any) {
	d := readCall(v, v.Query.Get("id"))
	c := d.Call
	if v.Page, v.Title = "calls", c.Server+" "+c.Tool; v.err != nil {
		return "", nil
	}
	const columns = `SELECT Timestamp AS time, SpanId AS id, ParentSpanId AS parent, TraceId AS trace, SpanName AS name, ServiceName AS service, StatusCode AS code, Duration / 1e6 AS millis`
	end := c.Time.Add(time.Duration(max(number(c.DurationMs), 0))*time.Millisecond + time.Second)
	if c.DurationMs == nil {
		end = c.Time.Add(time.Minute)
	}
	load(v, &d.Output, "SELECT time, description FROM events WHERE type = 'server.stderr' AND description != '' AND server = "+literal.String(c.Server)+" AND "+within("time", c.Time, end)+" ORDER BY time LIMIT 50")
	var trace []span
	load(v, &trace, fmt.Sprintf("%s FROM otel_traces WHERE TraceId = %s AND %s ORDER BY abs(dateDiff('millisecond', Timestamp, %s)) LIMIT %d",
		columns, literal.String(c.TraceID), within("Timestamp", c.Time.Add(-24*time.Hour), end.Add(24*time.Hour)), literal.Time(c.Time), maxWaterfall))
	observers := rows[span](v, fmt.Sprintf("%s, SpanAttributes AS attributes FROM otel_traces WHERE Timestamp GLOBAL IN (SELECT Timestamp FROM otel_traces WHERE %s AND SpanId IN %s) AND SpanId IN %[3]s ORDER BY Duration DESC",
		columns, within("Timestamp", c.Time, end.Add(15*time.Minute)), literal.Strings(c.SpanIDs)))
	v.wait()
	trace = slices.DeleteFunc(trace, func(s span) bool { return slices.Contains(c.SpanIDs, s.ID) })
	for i := range observers {
		o := &observers[i]
		o.Observes, d.Observers = true, append(d.Observers, o)
		for _, name := range []string{"receive", "upstream_headers", "upstream_body", "relay"} {
			if ms, err := strconv.ParseFloat(o.Attributes[mcpspan.StagePrefix+name], 64); err == nil {
				d.Stages = append(d.Stages, stage{name, ms})
			}
		}
	}
	d.Waterfall = waterfall(append(trace, observers...))
	return "call", d
}

// waterfall orders spans as a tree, and scales them to its width.
func waterfall(spans []span) (ordered []*span) {
	if len(spans) == 0 {
		return nil
	}
	slices.SortStableFunc(spans, func(a, b span) int { return a.Time.Compare(b.Time) })
	start, total := spans[0].Time, 1e-6
	children, known := map[string][]*span{}, map[string]bool{}
	for i := range spans {
		known[spans[i].ID] = true
		total = max(total, spans[i].Time.Sub(start).Seconds()*1000+spans[i].Millis)
	}
	placed := map[*span]bool{}
	var place func(s *span, depth int)
	place = func(s *span, depth int) {
		if placed[s] { // parents can form a circle
			return
		}
		s.Depth, s.Left, s.Width = min(depth, 12), 100*s.Time.Sub(start).Seconds()*1000/total, 100*s.Millis/total
		placed[s], ordered = true, append(ordered, s)
		for _, child := range children[s.ID] {
			place(child, depth+1)
		}
	}
	for i := range spans {
		children[spans[i].Parent] = append(children[spans[i].Parent], &spans[i])
	}
	for _, orphans := range []bool{true, false} {
		for i := range spans {
			if !orphans || !known[spans[i].Parent] {
				place(&spans[i], 0)
			}
		}
	}
	return ordered
}
