package query

import "context"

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
	s := statement{columns: "*", from: "calls", where: filter.scope().rows(), orderBy: "time DESC, span_id DESC"}
	if order == SlowestCallFirst {
		s.orderBy = "duration_ms DESC, time, span_id"
	}
	return r.db.Query(ctx, into, s.String())
}
