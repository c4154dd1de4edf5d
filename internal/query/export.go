package query

import (
	"context"
	"fmt"
	"slices"

	"github.com/toolspan/toolspan/internal/storage/literal"
)

// An export has all of a view's columns, whichever those are, with times in UTC. It is streamed, since it can be of any size.

// CallOrder says which calls come first.
type CallOrder int

// The orders of calls.
const (
	NewestCallFirst CallOrder = iota
	SlowestCallFirst
)

// ExportCalls writes the calls that any filter selects.
func (r *Reader) ExportCalls(ctx context.Context, filter CallFilter, order CallOrder, into Table) error {
	s := statement{columns: "*", from: "calls", where: filter.scope().rows(), orderBy: "time DESC"}
	if order == SlowestCallFirst {
		s.orderBy = "duration_ms DESC"
	}
	return r.db.Query(ctx, into, s.String())
}

// PersonalViews are the views whose rows have a user and a session.
var PersonalViews = []string{"sessions", "calls", "events", "model_calls", "agent_runs"}

// Owner selects the rows that are in one of the Sessions or, if it is not empty, are the User's. Its zero value selects none.
type Owner struct {
	User     string
	Sessions []string
}

// ExportOwned writes an owner's rows in one of the PersonalViews.
func (r *Reader) ExportOwned(ctx context.Context, view string, owner Owner, into Table) error {
	if !slices.Contains(PersonalViews, view) {
		return fmt.Errorf("%q is not a view of users and sessions", view)
	}
	owned := "session IN " + literal.Strings(owner.Sessions)
	if owner.User != "" {
		owned = or(owned, equals("user", owner.User))
	}
	return r.db.Query(ctx, into, statement{columns: "*", from: view, where: owned, orderBy: "1"}.String())
}
