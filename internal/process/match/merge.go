package match

import (
	"cmp"
	"slices"
	"strings"

	"github.com/toolspan/toolspan/internal/model/mcpspan"
)

// merge returns the row of a call with several observers, and the member whose content it shows.
func (g *group) merge() (row Span, donor *Span) {
	// From the client to the server. At one position, the outer span is the longer.
	slices.SortFunc(g.members, func(a, b *observation) int {
		return cmp.Or(cmp.Compare(a.rank, b.rank), cmp.Compare(b.Duration, a.Duration), cmp.Compare(a.place, b.place))
	})
	outer, inner := g.members[0], g.members[len(g.members)-1]
	row = Span{Start: outer.Start, TraceID: inner.TraceID, SpanID: inner.SpanID, Synthetic: true, Role: Merged}
	row.Method, row.Initiator = outer.Method, outer.Initiator
	donor, verdict, end := outer.Span, outer.Span, outer.End()
	var seenBy []string
	for _, m := range g.members {
		// The observer nearest the server knows these best.
		row.Server, row.Tool, row.User = cmp.Or(m.Server, row.Server), cmp.Or(m.Tool, row.Tool), cmp.Or(m.User, row.User)
		row.ServerVersion = cmp.Or(m.ServerVersion, row.ServerVersion)
		row.ToolVersion = cmp.Or(m.ToolVersion, row.ToolVersion)
		if m.ServerTimed {
			row.ServerTimed, row.Upstream = true, max(cmp.Or(m.Upstream, m.Duration), 1)
		}
		// The observer nearest the client knows these best.
		row.Session, row.Host, row.RequestID = cmp.Or(row.Session, m.Session), cmp.Or(row.Host, m.Host), cmp.Or(row.RequestID, m.RequestID)
		row.Client, row.ClientVersion = cmp.Or(row.Client, m.Client), cmp.Or(row.ClientVersion, m.ClientVersion)
		row.RequestBytes, row.ResponseBytes = cmp.Or(row.RequestBytes, m.RequestBytes), cmp.Or(row.ResponseBytes, m.ResponseBytes)
		row.ToolCallID, row.Run = cmp.Or(row.ToolCallID, m.ToolCallID), cmp.Or(row.Run, m.Run)
		if !row.Timed && m.Timed && !m.IncludesWait {
			row.Timed, row.Duration = true, m.Duration
		}
		if weight(m.Outcome) > weight(verdict.Outcome) {
			verdict = m.Span
		}
		if m.ContentBytes > donor.ContentBytes {
			donor = m.Span
		}
		if m.Start.Before(row.Start) {
			row.Start = m.Start
		}
		if m.End().After(end) {
			end = m.End()
		}
		row.Remote = row.Remote || m.Remote
		row.Members = append(row.Members, m.SpanID)
		if !slices.Contains(seenBy, m.SeenBy) {
			seenBy = append(seenBy, m.SeenBy)
		}
	}
	if len(seenBy) == 1 && !row.Timed {
		row.Timed, row.Duration, row.IncludesWait = outer.Timed, outer.Duration, outer.IncludesWait
	}
	row.Outcome, row.ErrorCode, row.ErrorMessage = verdict.Outcome, verdict.ErrorCode, verdict.ErrorMessage
	for _, m := range g.members {
		if m.Outcome == row.Outcome || m.Outcome == mcpspan.Error {
			row.ErrorCode, row.ErrorMessage = cmp.Or(row.ErrorCode, m.ErrorCode), cmp.Or(row.ErrorMessage, m.ErrorMessage)
		}
	}
	row.SeenBy, row.ContentBytes = strings.Join(seenBy, ","), donor.ContentBytes
	row.Extent = uint64(end.Sub(row.Start)) //nolint:gosec // no member ends before the first starts
	return row, donor
}

// weight ranks outcomes. Between equals, the observer nearest the client is believed.
func weight(outcome mcpspan.Outcome) int {
	ranked := []mcpspan.Outcome{mcpspan.Pending, mcpspan.Answered, mcpspan.InputRequired, mcpspan.OK, mcpspan.Error}
	if rank := slices.Index(ranked, outcome); rank >= 0 {
		return rank
	}
	return len(ranked)
}
