package web

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/toolspan/toolspan/internal/base/clock"
	"github.com/toolspan/toolspan/internal/query"
	"github.com/toolspan/toolspan/internal/query/figures"
	"github.com/toolspan/toolspan/internal/storage/connection"
	"github.com/toolspan/toolspan/internal/storage/literal"
	"github.com/toolspan/toolspan/internal/ui/signin"
)

// visit is one request for a page. Its exported parts are for the templates.
type visit struct {
	Query  url.Values
	Person signin.Person
	Theme  string
	// Page is the one of the five that is shown, and Title names what on it.
	Page, Title string
	// Range is the preset that From and To came from, if any.
	Range    string
	From, To time.Time
	// WholeWords means that the range is too large to search for parts of words, or to count the matches.
	WholeWords bool

	request *http.Request
	site    *Site
	store   *connection.DB
	zone    *time.Location

	loading sync.WaitGroup
	mu      sync.Mutex
	err     error
	status  int
}

func (v *visit) fail(status int, err error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.err == nil && err != nil {
		v.status, v.err = status, err
	}
}

// rows runs a query. A failure is remembered, and shown in place of the page.
func rows[Row any](v *visit, text string) []Row {
	found, err := query.Select[Row](v.request.Context(), v.store, v.zone, text)
	v.fail(http.StatusBadGateway, err)
	return found
}

// load is rows in the background, until wait.
func load[Row any](v *visit, into *[]Row, query string) {
	v.loading.Go(func() { *into = rows[Row](v, query) })
}

// loadOne is load for a query with one row at most.
func loadOne[Row any](v *visit, into *Row, query string) {
	v.loading.Go(func() {
		if found := rows[Row](v, query); len(found) > 0 {
			*into = found[0]
		}
	})
}

func (v *visit) wait() { v.loading.Wait() }

// Ranges are the presets.
func (*visit) Ranges() []string { return []string{"1h", "24h", "7d", "30d", "all"} }

// readRange sets From and To from the URL.
func (v *visit) readRange(usual string) {
	now := time.Now().In(v.zone)
	parse := func(text string, otherwise time.Time) time.Time {
		at, err := clock.Parse(text, now)
		if text == "" {
			return otherwise
		}
		v.fail(http.StatusBadRequest, err)
		return at.In(v.zone)
	}
	// A sender's clock may be a little ahead.
	v.To = parse(v.Query.Get("to"), now.Add(time.Minute))
	if from := v.Query.Get("from"); from != "" {
		v.From = parse(from, now)
	} else if v.Range = cmp.Or(v.Query.Get("range"), usual); v.Range != "all" {
		v.From = parse(v.Range, now)
	} else {
		first := rows[struct{ Time time.Time }](v, "SELECT min(time) AS time FROM (SELECT time FROM "+v.statsBetween(time.Unix(86400, 0), v.To, 86400).ServerStats()+
			" UNION ALL SELECT toDateTime(min(time)) FROM model_calls HAVING count() > 0 UNION ALL SELECT now() - 3600)")
		v.From = append(first, struct{ Time time.Time }{now})[0].Time
	}
	if v.From.Before(time.Unix(0, 0)) || v.To.After(figures.Forever) || !v.From.Before(v.To) {
		v.fail(http.StatusBadRequest, errors.New("the range must start before it ends, and not before 1970"))
		v.From, v.To = now.Add(-time.Hour), now
	}
	v.From, v.To = v.From.Truncate(time.Second), v.To.Truncate(time.Second)
}

// step returns a width of buckets that gives the range about a hundred at most.
func (v *visit) step() time.Duration {
	span := v.To.Sub(v.From)
	for _, step := range []time.Duration{time.Second, 5 * time.Second, 15 * time.Second, time.Minute, 5 * time.Minute, 15 * time.Minute} {
		if span <= 80*step {
			return step
		}
	}
	for _, hours := range []time.Duration{1, 3, 6, 12, 24} {
		if span <= 80*hours*time.Hour {
			return hours * time.Hour
		}
	}
	return (span/80/(24*time.Hour) + 1) * 24 * time.Hour
}

func (*visit) statsBetween(from, to time.Time, step int) figures.Range {
	r := figures.Between(from, to.Add(-time.Second))
	r.Step = fmt.Sprint(step)
	return r
}

// whole is the range as one bucket, and stepped as many.
func (v *visit) whole() figures.Range   { return v.statsBetween(v.From, v.To, 0) }
func (v *visit) stepped() figures.Range { return v.statsBetween(v.From, v.To, int(v.step().Seconds())) }

func within(column string, from, to time.Time) string {
	return fmt.Sprintf("%s >= %s AND %[1]s < %[3]s", column, literal.Time(from), literal.Time(to))
}

func (v *visit) during(column string) string { return within(column, v.From, v.To) }

func address(path string, query url.Values, changes []string) string {
	for pair := range slices.Chunk(changes, 2) {
		if query.Set(pair[0], pair[1]); pair[1] == "" {
			query.Del(pair[0])
		}
	}
	return strings.TrimSuffix(path+"?"+query.Encode(), "?")
}

// With returns this page's address with some parameters changed, from its first row on.
func (v *visit) With(changes ...string) string {
	return address(v.request.URL.Path, maps.Clone(v.Query), append([]string{"before", "", "skip", ""}, changes...))
}

// Link returns another page's address, with this one's range.
func (v *visit) Link(path string, changes ...string) string {
	query := url.Values{}
	if slices.Contains(changes, "from") {
		return address(path, query, changes)
	}
	return address(path, query, append([]string{"range", v.Query.Get("range"), "from", v.Query.Get("from"), "to", v.Query.Get("to")}, changes...))
}

// Calls returns the address of the calls in the range that is shown.
func (v *visit) Calls(changes ...string) string {
	return v.Link("/calls", append([]string{"range", v.Range}, changes...)...)
}

// Tab returns the tab that is shown, which is the first unless the URL names another.
func (v *visit) Tab(first string) string { return cmp.Or(v.Query.Get("tab"), first) }

// Is reports whether a parameter has a value.
func (v *visit) Is(name, value string) bool { return v.Query.Get(name) == value }

// Local reports whether this machine's own files may be shown.
func (v *visit) Local() bool { return v.site.Home != nil && v.Person.Admin }

// Here is the address to come back to after a form.
func (v *visit) Here() string { return v.request.URL.RequestURI() }

// Offset is that of the zone that times are shown in, in seconds.
func (v *visit) Offset() int {
	_, offset := time.Now().In(v.zone).Zone()
	return offset
}
