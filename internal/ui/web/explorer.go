package web

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/toolspan/toolspan/internal/query"
	"github.com/toolspan/toolspan/internal/ui/tabular"
)

// The SQL tab shows only so much of a result, and waits only so long.
const (
	explorerRows      = 1000
	explorerBytes     = 8 << 20
	explorerCellBytes = 64 << 10
	// explorerHeldBytes keeps a result from taking the collector's own memory.
	explorerHeldBytes = 96 << 20
	explorerTimeout   = 30 * time.Second
)

type explorerData struct {
	Views []query.View
	// Result is nil until a statement is typed.
	Result *result
}

// Sample fills the form until a statement is typed.
func (explorerData) Sample() string { return query.SampleSQL }

func readExplorer(ctx context.Context, v *visit) (explorerData, error) {
	views, err := v.reader.Views(ctx)
	if err != nil {
		return explorerData{}, err
	}
	d := explorerData{Views: views}
	if typed := v.Query.Get("sql"); strings.TrimSpace(typed) != "" {
		d.Result = explore(ctx, v.reader, typed)
	}
	return d, nil
}

// explore runs what was typed. Its failure is part of the result, so that the form is still there to mend it in.
func explore(ctx context.Context, reader *query.Reader, typed string) *result {
	ctx, cancel := context.WithTimeout(ctx, explorerTimeout)
	defer cancel()
	began := time.Now()
	r := &result{}
	most := query.Most{Rows: explorerRows + 1, Bytes: explorerHeldBytes}
	if err := reader.ExploreFirst(ctx, typed, r, most); err != nil && !errors.Is(err, errEnough) {
		r.Problem = err.Error()
	}
	r.Millis = time.Since(began).Milliseconds()
	return r
}

// result is a query.Table that keeps the first rows, as text.
type result struct {
	Names   []string
	Rows    [][]string
	Problem string
	// Cut means that there were more rows.
	Cut    bool
	Millis int64

	bytes int
}

// errEnough ends a query whose result is full.
var errEnough = errors.New("enough rows")

func (r *result) Columns(names []string) error {
	r.Names = names
	return nil
}

func (r *result) Row(values []any) error {
	if len(r.Rows) == explorerRows || r.bytes > explorerBytes {
		r.Cut = true
		return errEnough
	}
	cells := make([]string, len(values))
	for i, value := range values {
		cells[i] = plain(tabular.Text(value))
		if len(cells[i]) > explorerCellBytes {
			cells[i] = cells[i][:explorerCellBytes] + "… (cut here)"
		}
		r.bytes += len(cells[i])
	}
	r.Rows = append(r.Rows, cells)
	return nil
}
