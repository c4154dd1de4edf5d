package matching

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/toolspan/toolspan/internal/process/match"
	"github.com/toolspan/toolspan/internal/storage/literal"
)

const (
	// longestCall bounds how far back a span that is still running can have begun.
	longestCall = 24 * time.Hour
	// linkedSkew is how far apart two clocks may be when ids link their spans.
	linkedSkew = 15 * time.Minute
	// maxMethods is the longest list of methods that is worth putting in a query.
	maxMethods = 32
)

// window is the stretch of time that some new spans cover. Its methods write the SQL for the rows around them.
type window struct {
	firstStart, lastStart, lastEnd time.Time
	// methods are those of the spans, or nil for any.
	methods []string
}

// newWindow takes at least one span, in order of time.
func newWindow(spans []*match.Span) window {
	w := window{firstStart: spans[0].Start, lastStart: spans[len(spans)-1].Start}
	methods := map[string]bool{}
	for _, span := range spans {
		methods[span.Method] = true
		if span.End().After(w.lastEnd) {
			w.lastEnd = span.End()
		}
	}
	if limit := w.lastStart.Add(longestCall); w.lastEnd.After(limit) {
		w.lastEnd = limit
	}
	if len(methods) <= maxMethods {
		w.methods = slices.Collect(maps.Keys(methods))
	}
	return w
}

// overlapping returns a condition for the rows that overlap the window, give or take a margin.
func (w window) overlapping(margin time.Duration) string {
	from := w.firstStart.Add(-margin)
	return fmt.Sprintf("role != 'other' AND %s AND end_second >= %d",
		literal.TimeBetween(from.Add(-longestCall), w.lastEnd.Add(margin)), from.Unix())
}

// near returns a condition for the rows that time alone could match with a new span.
func (w window) near() string {
	near := w.overlapping(2 * match.Slack)
	if w.methods != nil {
		near += " AND method IN " + literal.Strings(w.methods)
	}
	return near
}

// survey returns a query for how many rows are nearby, whether any was seen from another position than a sample,
// and whether any two share a trace or a tool-call id. An index answers the second without reading a row.
func (w window) survey(sample *match.Span) string {
	return fmt.Sprintf(`SELECT count(),
			toBool(EXISTS (SELECT 1 FROM spans WHERE %s AND (position != %s OR echo != %t))),
			toBool(uniqExact(cityHash64(trace_id)) < count()
				OR uniqExactIf(cityHash64(tool_call_id), notEmpty(tool_call_id)) < countIf(notEmpty(tool_call_id)))
		FROM spans WHERE %s`,
		w.overlapping(linkedSkew), literal.String(string(sample.Position)), sample.Echo, w.overlapping(2*match.Slack))
}

// candidates returns a FROM clause for the rows that could be the same call as a new span.
// With wanted, it adds the spans in the attached table ids.
func (w window) candidates(mixed, wanted bool) string {
	var filter string
	if mixed {
		filter = fmt.Sprintf("%s AND (%s OR %s)", w.overlapping(linkedSkew), w.near(), sharesAnID(w.near(), ""))
	} else {
		// All that is nearby was seen from one position, so only repeated ids can make a match, and few rows are read.
		nearby := w.overlapping(2 * match.Slack)
		const repeated = "GROUP BY ALL HAVING min(span_id) != max(span_id) OR min(time) != max(time)"
		filter = fmt.Sprintf("%s AND (%s)", nearby, sharesAnID(nearby, repeated))
	}
	if wanted {
		filter += fmt.Sprintf(" OR %s AND (span_id IN ids OR arrayExists(id -> id IN ids, members))", w.overlapping(longestCall))
	}
	// The inner query finds the rows without FINAL, which would have to merge the whole day.
	return "spans FINAL WHERE role != 'other' AND time GLOBAL IN (SELECT time FROM spans WHERE " + filter + ")"
}

// sharesAnID returns a condition for the rows that have the trace or the tool-call id of one among others.
func sharesAnID(among, grouping string) string {
	shares := func(id string) string {
		return fmt.Sprintf("%[1]s GLOBAL IN (SELECT %[1]s FROM spans WHERE %[2]s AND notEmpty(%[1]s) %[3]s)", id, among, grouping)
	}
	return shares("trace_id") + " OR " + shares("tool_call_id")
}
