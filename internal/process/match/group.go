package match

import (
	"cmp"
	"slices"
	"time"

	"github.com/toolspan/toolspan/internal/model/mcpspan"
)

const (
	// Slack is how far apart two clocks may be when nothing but time links their spans.
	Slack = 2 * time.Second
	// EchoSlack is how far apart two logs may stamp one line.
	EchoSlack = 250 * time.Millisecond
	// maxLinks is the longest chain of extra spans between a parent and its child.
	maxLinks = 16
)

// observation is a span being matched.
type observation struct {
	*Span
	group  *group
	copyOf *observation
	inner  bool // a server's call to itself
	parent *observation
	// from and to are its start and end, in Unix nanoseconds.
	from, to int64
	// place is its number in key order, and rank that of its position, from the client to the server.
	place, rank int
}

// group is the observations of one call.
type group struct {
	members []*observation
	// positions has a bit for the rank of each member.
	positions                   uint8
	tool, requestID, toolCallID string
	// merged is set once the plan has the group's row.
	merged bool
}

func newGroup(o *observation) *group {
	return &group{members: []*observation{o}, positions: 1 << o.rank, tool: o.Tool, requestID: o.RequestID, toolCallID: o.ToolCallID}
}

// positions are in the order of their ranks.
var positions = [...]mcpspan.Position{mcpspan.AtClient, mcpspan.AtProxy, mcpspan.AtServer}

// observe returns the observations among spans, in key order, each with its group unless it is a copy or inner.
func observe(spans []*Span) []*observation {
	var all []*observation
	links := map[spanRef]*Span{}
	for _, s := range spans {
		switch s.Role {
		case Link:
			links[s.ref()] = s
		case Call, Member, Copy:
			rank := max(slices.Index(positions[:], s.Position), 0)
			all = append(all, &observation{Span: s, from: s.Start.UnixNano(), to: s.End().UnixNano(), rank: rank})
		}
	}
	slices.SortFunc(all, func(a, b *observation) int { return ByKey(a.Span, b.Span) })
	byRef := markRepeats(all)
	markEchoes(all)
	var counted []*observation
	for place, o := range all {
		o.place = place
		if o.copyOf != nil {
			continue
		}
		o.findParent(byRef, links)
		if !o.inner {
			o.group = newGroup(o)
			counted = append(counted, o)
		}
	}
	joinLinked(counted)
	joinOverlapping(counted)
	return all
}

// markRepeats finds spans that were stored with the same ids at different times.
func markRepeats(all []*observation) map[spanRef]*observation {
	byRef := make(map[spanRef]*observation, len(all))
	for _, o := range all {
		if kept := byRef[o.ref()]; kept == nil || o.knowledge() > kept.knowledge() {
			byRef[o.ref()] = o
		}
	}
	for _, o := range all {
		if kept := byRef[o.ref()]; kept != o {
			o.copyOf = kept
		}
	}
	return byRef
}

// markEchoes pairs each line of an echoing log with the line that it repeats, in order of time.
func markEchoes(all []*observation) {
	type line struct{ seenBy, server, method, requestID, initiator string }
	if !slices.ContainsFunc(all, func(o *observation) bool { return o.Echo }) {
		return
	}
	waiting := map[line][]*observation{} // all echoes, or all originals
	for _, o := range all {
		if o.copyOf != nil {
			continue
		}
		k := line{seenBy: o.SeenBy, server: o.Server, method: o.Method, requestID: o.RequestID, initiator: o.Initiator}
		queue := waiting[k]
		for len(queue) > 0 && o.Start.Sub(queue[0].Start) > EchoSlack {
			queue = queue[1:]
		}
		if len(queue) == 0 || queue[0].Echo == o.Echo || conflict(queue[0].Host, o.Host) {
			waiting[k] = append(queue, o)
			continue
		}
		kept, copied := queue[0], o
		waiting[k] = queue[1:]
		if copied.knowledge() > kept.knowledge() || copied.knowledge() == kept.knowledge() && kept.Echo {
			kept, copied = copied, kept
		}
		copied.copyOf = kept
	}
}

// findParent looks up through any extra spans. A server's span under a delegate is that server's call to itself.
func (o *observation) findParent(byRef map[spanRef]*observation, links map[spanRef]*Span) {
	ref := o.parentRef()
	for range maxLinks {
		link := links[ref]
		if link == nil {
			break
		}
		o.inner = o.inner || link.Position == mcpspan.Delegate && o.receives()
		ref = link.parentRef()
	}
	o.parent = byRef[ref]
}

// joinLinked applies the two rules that rest on ids: parent and child, and the same tool-call id.
func joinLinked(counted []*observation) {
	type toolCall struct{ method, id string }
	first := map[toolCall]*observation{}
	for _, o := range counted {
		if o.parent != nil && o.parent.group != nil && continues(o.parent.Span, o.Span) {
			join(o.parent.group, o.group)
		}
		if o.ToolCallID == "" {
			continue
		}
		call := toolCall{method: o.Method, id: o.ToolCallID}
		if first[call] == nil {
			first[call] = o
		}
		join(first[call].group, o.group)
	}
}

// continues reports whether a child span is its parent's call, and not a new one that the parent's handler made.
func continues(parent, child *Span) bool {
	if parent.Method != child.Method || conflict(parent.Tool, child.Tool) {
		return false
	}
	return !parent.receives() || child.receives() || sameServer(parent, child) && parent.Tool == child.Tool
}

// admits reports whether two groups could be one call: they were seen from different positions, and disagree on nothing.
func (g *group) admits(other *group) bool {
	return g.positions&other.positions == 0 &&
		!conflict(g.requestID, other.requestID) && !conflict(g.tool, other.tool) && !conflict(g.toolCallID, other.toolCallID)
}

// join moves the members of the smaller group to the larger.
func join(g, other *group) {
	if g == other {
		return
	}
	if len(g.members) < len(other.members) {
		g, other = other, g
	}
	for _, member := range other.members {
		member.group = g
	}
	g.members = append(g.members, other.members...)
	g.positions |= other.positions
	g.tool = cmp.Or(g.tool, other.tool)
	g.requestID = cmp.Or(g.requestID, other.requestID)
	g.toolCallID = cmp.Or(g.toolCallID, other.toolCallID)
}
