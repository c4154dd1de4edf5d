package web

import (
	"cmp"
	"errors"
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
	"github.com/toolspan/toolspan/internal/storage/literal"
	"github.com/toolspan/toolspan/internal/ui/tabular"
	"github.com/toolspan/toolspan/internal/ui/units"
	"github.com/toolspan/toolspan/internal/ui/web/chart"
)

const (
	pageRows   = 50
	exportRows = 100_000
	// largeRange is how many calls can all be read in well under a second.
	largeRange = 500_000
)

// call is a row of the view calls.
type call struct {
	Time                                                    time.Time
	Server, Method, Tool, Outcome, ErrorCode, ErrorMessage  string
	Session, User, Client, ClientVersion, Host, Source      string
	RequestID, TraceID, SpanID, ToolVersion, Run, Initiator string
	Arguments, Result                                       string
	SeenBy, SpanIDs                                         []string
	DurationMs, ServerMs, RequestBytes, ResponseBytes       *float64
	Measured                                                bool
}

const callColumns = "time, span_id, server, method, tool, outcome, error_code, error_message, session, user, client, run, duration_ms, measured"

// State is the outcome, or for a call with no reply whether it may still be running.
func (c call) State() string {
	switch {
	case c.Outcome != string(mcpspan.Pending):
		return c.Outcome
	case time.Since(c.Time) < overview.StaleAfter:
		return "running"
	}
	return "stale"
}

// Page is the call's own address.
func (c call) Page() string { return callAddress(c.SpanID, c.Time) }

func callAddress(spanID string, at time.Time) string {
	return address("/call", url.Values{}, []string{"id", spanID, "at", at.UTC().Format(time.RFC3339Nano)})
}

// filters are the parameters that select calls by a column of the same name.
var filters = []string{"server", "tool", "method", "outcome", "error_code", "user", "client", "session", "host", "source", "tool_version", "error_message"}

// filter returns the URL's condition on calls, and the columns that it uses. With no method, it selects tool calls.
func (v *visit) filter() (condition string, columns []string) {
	conditions := []string{"true"}
	for _, name := range filters {
		value := v.Query.Get(name)
		if name == "method" {
			value = cmp.Or(value, mcpspan.ToolsCall)
		}
		switch {
		case value == "" || name == "method" && value == "all":
			continue
		case name == "outcome" && value == "failed":
			conditions = append(conditions, "failed")
		default:
			conditions = append(conditions, name+" = "+literal.String(value))
		}
		columns = append(columns, name)
	}
	if words := v.Query.Get("q"); strings.TrimSpace(words) != "" {
		search := query.Search(words, v.Person.Admin)
		if v.Person.Admin && v.size() > largeRange {
			search, v.WholeWords = query.SearchWhole(words), true
		}
		conditions, columns = append(conditions, search), append(columns, "q")
	}
	return strings.Join(conditions, " AND "), columns
}

type callsData struct {
	*visit
	Rows     []call
	Volume   *chart.Chart
	Total    float64
	Next     string
	Choices  struct{ Servers, Tools, Methods []string }
	Outcomes []mcpspan.Outcome
}

type volume struct {
	Time   time.Time
	Source string
	Calls  *float64
}

func callsPage(v *visit) (string, any) {
	v.Page, v.Title = "calls", "Calls"
	v.readRange("7d")
	condition, columns := v.filter()
	d := &callsData{visit: v, Outcomes: slices.Concat([]mcpspan.Outcome{"failed", mcpspan.OK}, mcpspan.Failures, []mcpspan.Outcome{mcpspan.Answered, mcpspan.InputRequired, mcpspan.Pending})}
	var volumes []volume
	if !v.WholeWords {
		load(v, &volumes, v.volumeQuery(condition, columns))
	}
	loadOne(v, &d.Choices, "SELECT arraySort(groupUniqArray(200)(server)) AS servers, arraySort(groupUniqArray(500)(tool)) AS tools, arraySort(groupUniqArray(50)(method)) AS methods FROM "+
		v.statsBetween(later(v.From, v.To.Add(-24*time.Hour)).Truncate(time.Hour), v.To, 0).CallStats())
	d.readRows(condition, columns)
	v.wait()
	d.Volume = v.callChart("Calls", units.Short, func(from, to string) string { return v.With("range", "", "from", from, "to", to) })
	for _, row := range volumes {
		d.Volume.Add(row.Source, sourceClass(row.Source), row.Time, row.Calls)
		d.Total += *row.Calls
	}
	return "calls", d
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

func sourceClass(source string) string {
	return map[string]string{"local": "c0", "remote": "c1"}[source]
}

// callChart returns an empty chart of the range, whose buckets lead to their calls.
func (v *visit) callChart(title string, format func(float64) string, link func(from, to string) string) *chart.Chart {
	return &chart.Chart{Title: title, Format: format, Edges: chart.Even(v.From, v.To, v.step()), Link: func(from, to time.Time) string {
		return link(later(from, v.From).Format(time.RFC3339), to.Format(time.RFC3339))
	}}
}

// These are the filters that call_stats and caller_stats can answer.
var (
	serverColumns = []string{"server", "method", "source"}
	toolColumns   = []string{"server", "method", "source", "tool", "tool_version"}
	callerColumns = []string{"server", "method", "source", "user", "client", "session"}
)

func covers(rollup, columns []string) bool {
	return !slices.ContainsFunc(columns, func(name string) bool { return !slices.Contains(rollup, name) })
}

// size is how many calls of any kind the range has.
func (v *visit) size() (calls float64) {
	for _, row := range rows[overview.Traffic](v, "SELECT "+figures.Calls+" AS calls FROM "+v.whole().ServerStats()) {
		calls += row.Calls
	}
	return calls
}

// volumeQuery reads a rollup if one has all the filter's columns.
func (v *visit) volumeQuery(condition string, columns []string) string {
	count := figures.Calls
	if v.Is("outcome", "failed") {
		count, columns = figures.Failures, slices.DeleteFunc(slices.Clone(columns), func(name string) bool { return name == "outcome" })
	}
	for _, rollup := range []struct {
		view    string
		columns []string
	}{{v.stepped().ServerStats(), serverColumns}, {v.stepped().CallStats(), toolColumns}, {v.stepped().CallerStats(), callerColumns}} {
		if covers(rollup.columns, columns) {
			return fmt.Sprintf("WITH true AS failed SELECT time, source, %s AS calls FROM %s WHERE %s GROUP BY time, source ORDER BY source", count, rollup.view, condition)
		}
	}
	return fmt.Sprintf("SELECT toDateTime(intDiv(toUnixTimestamp(c.time), %d) * %[1]d) AS time, source, count() AS calls FROM calls AS c WHERE %s AND %s GROUP BY time, source ORDER BY source",
		int(v.step().Seconds()), v.during("c.time"), condition)
}

func (d *callsData) readRows(condition string, columns []string) {
	if d.Is("order", "slowest") {
		skip, _ := strconv.ParseUint(d.Query.Get("skip"), 10, 16)
		among := condition
		if covers(toolColumns, columns) && d.size() > largeRange {
			whole := d.whole()
			whole.OfTools = strconv.FormatBool(!covers(serverColumns, columns))
			among += " AND " + figures.Slowest(whole, condition, int(skip)+pageRows+1)
		}
		// Only the key is sorted, and the rest is read for the rows that are shown.
		d.Rows = rows[call](d.visit, fmt.Sprintf(`SELECT %s FROM calls WHERE %s AND time GLOBAL IN (SELECT time FROM calls WHERE %s AND %s ORDER BY duration_ms DESC LIMIT %d)
			ORDER BY duration_ms DESC, time, span_id LIMIT %d OFFSET %d`, callColumns, condition, d.during("time"), among, skip+pageRows+1, pageRows+1, skip))
		if len(d.Rows) > pageRows {
			d.Rows, d.Next = d.Rows[:pageRows], d.With("skip", fmt.Sprint(skip+pageRows))
		}
		return
	}
	// A page starts after the last row of the one before, so calls that arrive meanwhile shift nothing.
	to := d.To
	if stamp, id, found := strings.Cut(d.Query.Get("before"), "_"); found {
		nanos, err := strconv.ParseInt(stamp, 10, 64)
		d.fail(http.StatusBadRequest, err)
		to = time.Unix(0, nanos+1)
		condition += fmt.Sprintf(" AND (time, span_id) < (%s, %s)", literal.Time(time.Unix(0, nanos)), literal.String(id))
	}
	d.Rows = latest[call](d.visit, d.From, to, pageRows+1, func(during string) string {
		return "SELECT " + callColumns + " FROM calls WHERE " + during + " AND " + condition + " ORDER BY time DESC, span_id DESC"
	})
	if len(d.Rows) > pageRows {
		last := d.Rows[pageRows-1]
		d.Rows, d.Next = d.Rows[:pageRows], d.With("before", fmt.Sprint(last.Time.UnixNano(), "_", last.SpanID))
	}
}

// Export is the address of the same calls as CSV.
func (d *callsData) Export() string { return strings.Replace(d.With(), "/calls", "/calls.csv", 1) }

// More reports whether one of the less used filters is set.
func (d *callsData) More() bool {
	return slices.ContainsFunc([]string{"client", "session", "host", "source", "tool_version", "error_message"}, func(name string) bool { return d.Query.Get(name) != "" })
}

func (*Site) exportCalls(w http.ResponseWriter, v *visit) {
	v.readRange("7d")
	condition, _ := v.filter()
	from, order := "FROM calls WHERE "+v.during("time")+" AND "+condition, "time DESC"
	if v.Is("order", "slowest") {
		order = "duration_ms DESC"
	}
	if count := rows[struct{ N int }](v, "SELECT count() AS n "+from); v.err == nil && count[0].N > exportRows {
		v.fail(http.StatusBadRequest, fmt.Errorf("that is %d calls, and an export holds at most %d; narrow the filter, or use toolspan sql --format csv", count[0].N, exportRows))
	}
	if v.err != nil {
		http.Error(w, v.err.Error(), v.status)
		return
	}
	w.Header().Set("Content-Type", "text/csv; charset=utf-8")
	w.Header().Set("Content-Disposition", `attachment; filename="calls.csv"`)
	out, _ := tabular.New("csv", w)
	if errors.Join(v.store.Query(v.request.Context(), out, "SELECT * "+from+" ORDER BY "+order), out.Close()) != nil {
		panic(http.ErrAbortHandler) // a file that is cut short must not look whole
	}
}
