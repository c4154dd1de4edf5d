package match

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/toolspan/toolspan/internal/mcpspan"
)

const (
	// Slack is how far apart two clocks may be when nothing but time links their spans.
	Slack = 2 * time.Second
	// EchoSlack is how far apart two logs may stamp one line.
	EchoSlack = 250 * time.Millisecond
	// neighbours and choices bound the search around each span, which keeps a burst of calls linear.
	neighbours = 512
	choices    = 4
	maxLinks   = 16
)

// observation is a span being matched.
type observation struct {
	*Span
	group  *group
	copyOf *observation
	inner  bool // a server's call to itself
	parent *observation
}

// group is the observations of one call.
type group struct {
	members                     []*observation
	positions                   uint8
	tool, requestID, toolCallID string
	merged                      bool
}

var positionRank = map[mcpspan.Position]int{mcpspan.AtClient: 0, mcpspan.AtProxy: 1, mcpspan.AtServer: 2}

// observe returns the observations among spans, in key order, each with its group unless it is a copy or inner.
func observe(spans []*Span) []*observation {
	var all []*observation
	links := map[spanRef]*Span{}
	for _, s := range spans {
		switch s.Role {
		case Link:
			links[s.ref()] = s
		case Call, Member, Copy:
			all = append(all, &observation{Span: s})
		}
	}
	slices.SortFunc(all, func(a, b *observation) int { return ByKey(a.Span, b.Span) })
	byRef := markRepeats(all)
	markEchoes(all)
	var counted []*observation
	for _, o := range all {
		if o.copyOf == nil {
			o.findParent(byRef, links)
		}
		if o.copyOf == nil && !o.inner {
			o.group = &group{members: []*observation{o}, positions: 1 << positionRank[o.Position], tool: o.Tool, requestID: o.RequestID, toolCallID: o.ToolCallID}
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
		k := line{o.SeenBy, o.Server, o.Method, o.RequestID, o.Initiator}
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
		if k := (toolCall{o.Method, o.ToolCallID}); k.id != "" {
			if first[k] == nil {
				first[k] = o
			}
			join(first[k].group, o.group)
		}
	}
}

// continues reports whether a child span is its parent's call, and not a new one that the parent's handler made.
func continues(parent, child *Span) bool {
	if parent.Method != child.Method || conflict(parent.Tool, child.Tool) {
		return false
	}
	return !parent.receives() || child.receives() || sameServer(parent, child) && parent.Tool == child.Tool
}

// pair is a possible match. Equal request ids win, and then the nearest start.
type pair struct {
	a, b *observation
	cost time.Duration
}

func newPair(a, b *observation) pair {
	cost := a.Start.Sub(b.Start).Abs()
	if a.RequestID != "" && a.RequestID == b.RequestID {
		cost += math.MinInt64
	}
	return pair{a, b, cost}
}

// joinOverlapping matches what no id links: spans from different positions that agree and overlap in time.
func joinOverlapping(counted []*observation) {
	type bucket struct{ server, method, fact string }
	buckets := map[bucket]*[3][]*observation{}
	var order []bucket
	for _, o := range counted {
		// The narrower buckets find a span's partner even in a burst that hides it from the wide one.
		for _, fact := range slices.Compact([]string{"", prefixed("tool ", o.Tool), prefixed("id ", o.RequestID)}) {
			for _, server := range append([]string{o.Server}, o.aliases()...) {
				if server == "" {
					continue
				}
				k := bucket{server, o.Method, fact}
				if buckets[k] == nil {
					buckets[k], order = new([3][]*observation), append(order, k)
				}
				rank := positionRank[o.Position]
				buckets[k][rank] = append(buckets[k][rank], o)
			}
		}
	}
	var pairs []pair
	for _, k := range order {
		for here, spans := range buckets[k] {
			for there, others := range buckets[k] {
				if here != there && len(others) > 0 {
					for _, o := range spans {
						pairs = appendNearest(pairs, o, others)
					}
				}
			}
		}
	}
	slices.SortFunc(pairs, func(p, q pair) int {
		if p.cost != q.cost {
			return cmp.Compare(p.cost, q.cost)
		}
		return cmp.Or(ByKey(p.a.Span, q.a.Span), ByKey(p.b.Span, q.b.Span))
	})
	for _, p := range pairs {
		if p.a.group.admits(p.b.group) {
			join(p.a.group, p.b.group)
		}
	}
}

func prefixed(prefix, value string) string {
	if value == "" {
		return ""
	}
	return prefix + value
}

// appendNearest adds o's nearest partners on each side among others, which are in order of time.
func appendNearest(pairs []pair, o *observation, others []*observation) []pair {
	at, _ := slices.BinarySearchFunc(others, o.Start, func(other *observation, start time.Time) int { return other.Start.Compare(start) })
	for _, way := range [...]struct{ from, step int }{{at, 1}, {at - 1, -1}} {
		found := 0
		for i := way.from; found < choices && i >= max(at-neighbours, 0) && i < min(at+neighbours, len(others)); i += way.step {
			other := others[i]
			// A long span that began earlier may still overlap, but that one finds o by looking forward.
			if other.Start.After(o.End().Add(Slack)) || o.Start.After(other.End().Add(Slack)) {
				break
			}
			if o.group.admits(other.group) && agree(o, other) {
				pairs = append(pairs, newPair(o, other))
				found++
			}
		}
	}
	return pairs
}

func agree(a, b *observation) bool {
	stdio := (a.Transport == mcpspan.Pipe || b.Transport == mcpspan.Pipe) && !a.Remote && !b.Remote
	return sameServer(a.Span, b.Span) && a.Initiator == b.Initiator && a.parent != b && b.parent != a &&
		(!stdio || !conflict(a.Host, b.Host))
}

func (g *group) admits(other *group) bool {
	return g.positions&other.positions == 0 &&
		!conflict(g.requestID, other.requestID) && !conflict(g.tool, other.tool) && !conflict(g.toolCallID, other.toolCallID)
}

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
	g.tool, g.requestID, g.toolCallID = cmp.Or(g.tool, other.tool), cmp.Or(g.requestID, other.requestID), cmp.Or(g.toolCallID, other.toolCallID)
}
