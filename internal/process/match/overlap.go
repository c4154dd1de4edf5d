package match

import (
	"cmp"
	"iter"
	"slices"

	"github.com/toolspan/toolspan/internal/model/mcpspan"
)

// These bound the search around each span, which keeps a burst of calls linear.
const (
	// neighbours is how many spans are looked at on each side, and choices how many of those are kept as possible partners.
	neighbours = 512
	choices    = 4
)

// joinOverlapping matches what no id links: spans from different positions that agree and overlap in time.
// Equal request ids win, and then the nearest start.
func joinOverlapping(counted []*observation) {
	hasID := func(o *observation) bool { return o.RequestID != "" }
	hasTool := func(o *observation) bool { return o.Tool != "" }
	byID := func(o *observation) string { return o.RequestID }
	byTool := func(o *observation) string { return o.Tool }
	var pairs []pair
	for spans, others := range facing(counted, byID) {
		pairs = appendNearest(pairs, spans, others)
	}
	joinNearest(pairs)

	// Two different ids or tools conflict, so in each pair that is left, one side lacks an id, and shares or lacks the tool.
	// Looking only there finds a span's partner even in a burst of other calls.
	pairs = pairs[:0]
	lackingID := func(spans, others []*observation) {
		known, unknown := split(spans, hasID)
		_, lacking := split(others, hasID)
		pairs = appendNearest(pairs, known, lacking)
		pairs = appendNearest(pairs, unknown, others)
	}
	for spans, others := range facing(counted, byTool) {
		lackingID(spans, others)
	}
	for spans, others := range facing(counted, func(*observation) string { return "all" }) {
		known, unknown := split(spans, hasTool)
		_, lacking := split(others, hasTool)
		lackingID(known, lacking)
		lackingID(unknown, others)
	}
	joinNearest(pairs)
}

// joinNearest joins the pairs, the nearest first, that are still possible when their turn comes.
func joinNearest(pairs []pair) {
	slices.SortFunc(pairs, comparePairs)
	for _, p := range pairs {
		if p.a.group.admits(p.b.group) {
			join(p.a.group, p.b.group)
		}
	}
}

func split(all []*observation, test func(*observation) bool) (yes, no []*observation) {
	for _, o := range all {
		if test(o) {
			yes = append(yes, o)
		} else {
			no = append(no, o)
		}
	}
	return yes, no
}

// facing yields the spans of one position and those of another, among those that share a server, a method and a fact.
// It leaves out spans that lack the fact, or whose call has been seen from the other position already.
func facing(counted []*observation, fact func(*observation) string) iter.Seq2[[]*observation, []*observation] {
	type key struct {
		server, method, fact string
		here, there          int
	}
	var present uint8
	for _, o := range counted {
		present |= 1 << o.rank
	}
	sides := map[key][]*observation{}
	for _, o := range counted {
		for there := range positions {
			k := key{method: o.Method, fact: fact(o), here: o.rank, there: there}
			if k.fact == "" || present&^o.group.positions&(1<<there) == 0 {
				continue
			}
			for _, name := range append([]string{o.Server}, o.aliases()...) {
				if name != "" {
					k.server = name
					sides[k] = append(sides[k], o)
				}
			}
		}
	}
	return func(yield func(spans, others []*observation) bool) {
		for k, spans := range sides {
			k.here, k.there = k.there, k.here
			if others := sides[k]; others != nil && !yield(spans, others) {
				return
			}
		}
	}
}

// pair is a possible match.
type pair struct {
	a, b     *observation
	distance int64
}

func comparePairs(p, q pair) int {
	if p.distance != q.distance {
		return cmp.Compare(p.distance, q.distance)
	}
	return cmp.Or(cmp.Compare(p.a.place, q.a.place), cmp.Compare(p.b.place, q.b.place))
}

// appendNearest adds each span's nearest partners, on each side, among others. Both are in order of time.
func appendNearest(pairs []pair, spans, others []*observation) []pair {
	at := 0
	for _, o := range spans {
		for at < len(others) && others[at].from < o.from {
			at++
		}
		first := max(at-neighbours, 0)
		end := min(at+neighbours, len(others))
		for _, way := range [...]struct{ from, step int }{{from: at, step: 1}, {from: at - 1, step: -1}} {
			found := 0
			for i := way.from; found < choices && i >= first && i < end; i += way.step {
				other := others[i]
				// A long span that began earlier may still overlap, but that one finds o by looking forward.
				if other.from > o.to+int64(Slack) || o.from > other.to+int64(Slack) {
					break
				}
				if o.group.admits(other.group) && agree(o, other) {
					pairs = append(pairs, pair{a: o, b: other, distance: max(o.from-other.from, other.from-o.from)})
					found++
				}
			}
		}
	}
	return pairs
}

// agree reports whether two spans that overlap in time could be one call. Stdio never leaves its host.
func agree(a, b *observation) bool {
	stdio := (a.Transport == mcpspan.Pipe || b.Transport == mcpspan.Pipe) && !a.Remote && !b.Remote
	return sameServer(a.Span, b.Span) && a.Initiator == b.Initiator && a.parent != b && b.parent != a &&
		(!stdio || !conflict(a.Host, b.Host))
}
