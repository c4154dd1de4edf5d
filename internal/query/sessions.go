package query

import (
	"context"
	"time"

	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/storage/literal"
)

// Session is the totals of one session, over all time.
type Session struct {
	Session, User, Client, Project string
	FirstSeen, LastSeen            time.Time
	Calls, Failures, ModelCalls    uint64
	// CostUSD is nil if no response has a price.
	CostUSD *float64
}

const sessionColumns = "session, user, client, project, first_seen, last_seen, calls, failures, model_calls, cost_usd"

// Millis is how long the session has lasted.
func (s Session) Millis() float64 { return float64(s.LastSeen.Sub(s.FirstSeen).Milliseconds()) }

// SessionFilter selects sessions. Its zero value selects all of them.
type SessionFilter struct {
	// Range must overlap the session.
	Range
	// NamePart must be in the session's id, user, client and project, in any case.
	NamePart string
}

func (f SessionFilter) condition() string {
	return and(
		Range{From: f.From}.on("last_seen"),
		Range{To: f.To}.on("first_seen"),
		contains("concat(session, ' ', user, ' ', client, ' ', project)", f.NamePart),
	)
}

// SessionOrder says which sessions come first.
type SessionOrder int

// The orders of sessions.
const (
	LastSeenFirst SessionOrder = iota
	CostliestFirst
)

// Sessions lists sessions.
func (r *Reader) Sessions(ctx context.Context, filter SessionFilter, order SessionOrder, page Page) ([]Session, error) {
	s := statement{columns: sessionColumns, from: "sessions", where: filter.condition(), orderBy: "last_seen DESC, session"}
	if order == CostliestFirst {
		s.orderBy = list("cost_usd DESC", s.orderBy)
	}
	return readAll[Session](ctx, r, s.paged(page))
}

// Session returns one session, or ErrNotFound.
func (r *Reader) Session(ctx context.Context, id string) (Session, error) {
	return readOne[Session](ctx, r, statement{columns: sessionColumns, from: "sessions", where: equals("session", id)})
}

// SessionCalls returns the calls for a session's timeline, from the first on.
// It leaves out an agent's handshakes and listings, unless they failed.
func (r *Reader) SessionCalls(ctx context.Context, session string, during Range, limit int) ([]Call, error) {
	noteworthy := or("tool != ''", isToolCall, "failed", "client != "+literal.String(mcpspan.BuiltIn))
	return readAll[Call](ctx, r, timeline(callColumns, "calls", and(noteworthy, equals("session", session)), during).first(limit))
}

// SessionEvents returns the events for a session's timeline, from the first on, with long texts cut short.
// It leaves out servers' logs.
func (r *Reader) SessionEvents(ctx context.Context, session string, during Range, limit int) ([]Event, error) {
	noteworthy := typeNotIn(mcpspan.EventInfo, mcpspan.EventStderr)
	return readAll[Event](ctx, r, timeline(briefEventColumns, "events", and(noteworthy, equals("session", session)), during).first(limit))
}

func timeline(columns, view, condition string, during Range) statement {
	return statement{columns: columns, from: view, where: and(condition, during.on("time")), orderBy: "time"}
}
