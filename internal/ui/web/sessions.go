package web

import (
	"context"
	"slices"

	"github.com/toolspan/toolspan/internal/query"
)

type sessionsData struct {
	*visit
	Sessions listing[query.Session]
}

func sessionsPage(ctx context.Context, v *visit) (view, error) {
	v.Page = "sessions"
	v.Title = "Sessions"
	if id := v.Query.Get("id"); id != "" {
		return sessionPage(ctx, v, id)
	}
	if err := v.readRange(ctx, "7d"); err != nil {
		return view{}, err
	}
	order := query.LastSeenFirst
	if v.Is("order", "cost") {
		order = query.CostliestFirst
	}
	filter := query.SessionFilter{Range: v.during(), NamePart: v.Query.Get("find")}
	sessions, err := readPage(v.mainList(pageRows), func(page query.Page) ([]query.Session, error) {
		return v.reader.Sessions(ctx, filter, order, page)
	})
	if err != nil {
		return view{}, err
	}
	return view{template: "sessions", data: &sessionsData{visit: v, Sessions: sessions}}, nil
}

// Agents reports whether any of the sessions has called a model.
func (d *sessionsData) Agents() bool {
	return slices.ContainsFunc(d.Sessions.Rows, func(s query.Session) bool { return s.ModelCalls > 0 })
}
