package web

import (
	"context"
	"slices"

	"github.com/toolspan/toolspan/internal/query"
)

// sessionSkipBits limits how far down the sessions a URL can reach.
const sessionSkipBits = 20

type sessionsData struct {
	*visit
	Sessions []query.Session
	Next     string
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
	page := v.page(sessionSkipBits)
	sessions, err := v.reader.Sessions(ctx, query.SessionFilter{Range: v.during(), NamePart: v.Query.Get("find")}, order, page)
	if err != nil {
		return view{}, err
	}
	d := &sessionsData{visit: v}
	d.Sessions, d.Next = endPage(v, page, sessions)
	return view{template: "sessions", data: d}, nil
}

// Agents reports whether any of the sessions has called a model.
func (d *sessionsData) Agents() bool {
	return slices.ContainsFunc(d.Sessions, func(s query.Session) bool { return s.ModelCalls > 0 })
}
