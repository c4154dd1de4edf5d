package match

import (
	"cmp"
	"slices"
	"strings"

	"github.com/toolspan/toolspan/internal/model/mcpspan"
)

// merge returns the row of a call with several observers, and the member whose content it shows.
func (g *group) merge() (row Span, donor *Span) {
	// The members go from the client to the server. At one position, the outer span is the longer.
	slices.SortFunc(g.members, func(a, b *observation) int {
		return cmp.Or(cmp.Compare(a.rank, b.rank), cmp.Compare(b.Duration, a.Duration), cmp.Compare(a.place, b.place))
	})
	outer, inner := g.members[0], g.members[len(g.members)-1]
	row = Span{TraceID: inner.TraceID, SpanID: inner.SpanID, Synthetic: true, Role: Merged}
	row.Method = outer.Method
	row.Initiator = outer.Initiator
	donor = outer.Span
	var seenBy []string
	for _, member := range g.members {
		row.takeFromServerSide(member.Span)
		row.keepFromClientSide(member.Span)
		row.Remote = row.Remote || member.Remote
		row.Members = append(row.Members, member.SpanID)
		if member.ContentBytes > donor.ContentBytes {
			donor = member.Span
		}
		if !slices.Contains(seenBy, member.SeenBy) {
			seenBy = append(seenBy, member.SeenBy)
		}
	}
	// A time that includes a wait is better than none, but only where no other kind of observer saw the call.
	if len(seenBy) == 1 && !row.Timed {
		row.Timed = outer.Timed
		row.Duration = outer.Duration
		row.IncludesWait = outer.IncludesWait
	}
	row.SeenBy = strings.Join(seenBy, ",")
	row.ContentBytes = donor.ContentBytes
	row.cover(g.members)
	row.judge(g.members)
	return row, donor
}

// takeFromServerSide lets a member replace the facts that the observer nearest the server knows best.
func (s *Span) takeFromServerSide(member *Span) {
	s.Server = cmp.Or(member.Server, s.Server)
	s.ServerVersion = cmp.Or(member.ServerVersion, s.ServerVersion)
	s.Tool = cmp.Or(member.Tool, s.Tool)
	s.ToolVersion = cmp.Or(member.ToolVersion, s.ToolVersion)
	s.User = cmp.Or(member.User, s.User)
	if member.ServerTimed {
		s.ServerTimed = true
		s.Upstream = max(cmp.Or(member.Upstream, member.Duration), 1)
	}
}

// keepFromClientSide lets a member only fill in the facts that the observer nearest the client knows best.
func (s *Span) keepFromClientSide(member *Span) {
	s.Session = cmp.Or(s.Session, member.Session)
	s.Host = cmp.Or(s.Host, member.Host)
	s.Client = cmp.Or(s.Client, member.Client)
	s.ClientVersion = cmp.Or(s.ClientVersion, member.ClientVersion)
	s.RequestID = cmp.Or(s.RequestID, member.RequestID)
	s.ToolCallID = cmp.Or(s.ToolCallID, member.ToolCallID)
	s.Run = cmp.Or(s.Run, member.Run)
	s.RequestBytes = cmp.Or(s.RequestBytes, member.RequestBytes)
	s.ResponseBytes = cmp.Or(s.ResponseBytes, member.ResponseBytes)
	if !s.Timed && member.Timed && !member.IncludesWait {
		s.Timed = true
		s.Duration = member.Duration
	}
}

// cover makes a merged row reach from its members' first start to their last end.
func (s *Span) cover(members []*observation) {
	first := slices.MinFunc(members, func(a, b *observation) int { return cmp.Compare(a.from, b.from) })
	last := slices.MaxFunc(members, func(a, b *observation) int { return cmp.Compare(a.to, b.to) })
	s.Start = first.Start
	s.Extent = uint64(last.to - first.from) //nolint:gosec // no member ends before the first starts
}

// judge gives a merged row the weightiest of its members' outcomes. Those that agree, or know only of some error, fill in its details.
func (s *Span) judge(members []*observation) {
	verdict := slices.MaxFunc(members, func(a, b *observation) int { return cmp.Compare(weight(a.Outcome), weight(b.Outcome)) })
	s.Outcome = verdict.Outcome
	s.ErrorCode = verdict.ErrorCode
	s.ErrorMessage = verdict.ErrorMessage
	for _, member := range members {
		if member.Outcome == s.Outcome || member.Outcome == mcpspan.Error {
			s.ErrorCode = cmp.Or(s.ErrorCode, member.ErrorCode)
			s.ErrorMessage = cmp.Or(s.ErrorMessage, member.ErrorMessage)
		}
	}
}

// weight ranks outcomes. Between equals, the observer nearest the client is believed.
func weight(outcome mcpspan.Outcome) int {
	ranked := []mcpspan.Outcome{mcpspan.Pending, mcpspan.Answered, mcpspan.InputRequired, mcpspan.OK, mcpspan.Error}
	if rank := slices.Index(ranked, outcome); rank >= 0 {
		return rank
	}
	return len(ranked)
}
