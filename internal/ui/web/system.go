package web

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/aymanbagabas/go-udiff"

	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/query"
	"github.com/toolspan/toolspan/internal/query/figures"
	"github.com/toolspan/toolspan/internal/storage/status"
	"github.com/toolspan/toolspan/internal/ui/claudehome"
	"github.com/toolspan/toolspan/internal/ui/tabular"
)

const (
	explorerRows    = 1000
	explorerBytes   = 8 << 20
	explorerTimeout = 30 * time.Second
)

type systemData struct {
	Part string
	// Health.
	Collectors []collector
	Troubles   []trouble
	Storage    []stored
	Size       uint64
	// SQL.
	Views  []view
	Result *result
	// Claude Code.
	Home     *claudehome.Inventory
	File     *claudehome.File
	Editable bool
	Memories []memory
}

type collector struct {
	Collector, User, Role, Version, State string
	Last                                  time.Time
	BacklogBytes                          *float64
	Accepted                              float64
}

type trouble struct {
	Fate, What string
	Count      float64
	Last       time.Time
}

type stored struct {
	View           string
	Rows           float64
	Oldest, Newest *time.Time
}

type view struct {
	query.View
	Columns string
}

type memory struct {
	Time                           time.Time
	Agent, Name, Description, Diff string
}

func readSystem(v *visit) *systemData {
	d := &systemData{Part: v.Query.Get("part")}
	switch ctx := v.request.Context(); {
	case d.Part == "sql":
		d.readExplorer(v)
	case d.Part == "claude" && v.Local():
		d.readHome(v)
	default:
		d.Part = "health"
		load(v, &d.Collectors, figures.Collectors+" LIMIT 500")
		load(v, &d.Troubles, figures.Troubles("time > now() - INTERVAL 7 DAY"))
		load(v, &d.Storage, query.StatsQuery)
		var err error
		d.Size, err = status.Size(ctx, v.site.Writer)
		v.fail(http.StatusBadGateway, err)
	}
	return d
}

// result is the start of a query's result, as text.
type result struct {
	Names   []string
	Rows    [][]string
	Problem string
	Cut     bool
	Millis  int64
	bytes   int
}

var errEnough = errors.New("enough rows")

func (r *result) Columns(names []string) error {
	r.Names = names
	return nil
}

func (r *result) Row(values []any) error {
	if r.Cut = len(r.Rows) == explorerRows || r.bytes > explorerBytes; r.Cut {
		return errEnough
	}
	cells := make([]string, len(values))
	for i, value := range values {
		cells[i] = tabular.Text(value)
		cells[i] = cells[i][:min(len(cells[i]), 64<<10)]
		r.bytes += len(cells[i])
	}
	r.Rows = append(r.Rows, cells)
	return nil
}

func (d *systemData) readExplorer(v *visit) {
	columns := map[string]string{}
	for _, row := range rows[pair](v, "SELECT table AS name, arrayStringConcat(groupArray(c.name), ', ') AS value FROM (SELECT * FROM system.columns WHERE database = currentDatabase() ORDER BY position) AS c GROUP BY table") {
		columns[row.Name] = row.Value
	}
	for _, public := range query.Views {
		if name, _, takesArguments := strings.Cut(public.Name, "("); columns[name] != "" || takesArguments {
			d.Views = append(d.Views, view{public, columns[name]})
		}
	}
	if text := v.Query.Get("sql"); strings.TrimSpace(text) != "" {
		ctx, cancel := context.WithTimeout(v.request.Context(), explorerTimeout)
		defer cancel()
		began := time.Now()
		d.Result = &result{}
		if err := query.Explore(ctx, v.store, d.Result, text); err != nil && !errors.Is(err, errEnough) {
			d.Result.Problem = err.Error()
		}
		d.Result.Millis = time.Since(began).Milliseconds()
	}
}

func (d *systemData) readHome(v *visit) {
	if path := v.Query.Get("file"); path != "" {
		var err error
		d.File, err = v.site.Home.Read(path, v.site.AllowEdit && v.Is("edit", "1"))
		d.Editable = v.site.AllowEdit && claudehome.IsAgent(path)
		v.fail(http.StatusNotFound, err)
		return
	}
	d.Home = v.site.Home.List(v.request.Context())
	versions := rows[memory](v, `SELECT time, JSONExtractString(attributes, '`+mcpspan.Detail+`agent') AS agent, JSONExtractString(attributes, '`+mcpspan.Detail+`name') AS name, description
		FROM events WHERE type = '`+mcpspan.EventMemory+`' ORDER BY time DESC LIMIT 500`)
	for i, m := range versions {
		before := ""
		if at := slices.IndexFunc(versions[i+1:], func(older memory) bool { return older.Agent == m.Agent && older.Name == m.Name }); at >= 0 {
			before = versions[i+1+at].Description
		}
		if before != m.Description && len(d.Memories) < 50 {
			lines := strings.Split(udiff.Unified("", "", strings.TrimLeft(before+"\n", "\n"), m.Description+"\n"), "\n")
			m.Diff = strings.TrimSpace(strings.Join(slices.DeleteFunc(lines[min(len(lines), 2):], func(line string) bool { return strings.HasPrefix(line, "@@") }), "\n"))
			d.Memories = append(d.Memories, m)
		}
	}
}

func (s *Site) saveAgent(w http.ResponseWriter, v *visit) {
	if !v.Local() || !s.AllowEdit {
		http.Error(w, "Editing is off. Start toolspan serve with --allow-edit.", http.StatusForbidden)
		return
	}
	form := v.request.PostFormValue
	if err := s.Home.SaveAgent(form("file"), form("version"), form("text")); err != nil {
		http.Error(w, err.Error(), http.StatusConflict)
		return
	}
	http.Redirect(w, v.request, address("/analytics", url.Values{}, []string{"tab", "system", "part", "claude", "file", form("file")}), http.StatusSeeOther)
}
