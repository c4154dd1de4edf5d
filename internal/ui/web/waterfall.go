package web

import (
	"slices"

	"github.com/toolspan/toolspan/internal/query"
)

// deepestIndent keeps a deep trace on the screen.
const deepestIndent = 12

// bar is a span in a waterfall.
type bar struct {
	query.Span
	// Observes marks a span of the call that is shown.
	Observes bool
	Depth    int
	// Left and Width are in percent of the whole trace.
	Left, Width float64
}

// waterfall gives each bar its place, and returns them as a tree, each after its parent. It reorders its argument.
func waterfall(bars []*bar) []*bar {
	if len(bars) == 0 {
		return nil
	}
	slices.SortStableFunc(bars, func(a, b *bar) int { return a.Time.Compare(b.Time) })
	scale(bars)
	return asTree(bars)
}

// scale sets Left and Width. The bars must be in the order of their times.
func scale(bars []*bar) {
	offset := func(b *bar) float64 { return b.Time.Sub(bars[0].Time).Seconds() * 1000 }
	total := 1e-6 // in milliseconds, and never 0
	for _, b := range bars {
		total = max(total, offset(b)+b.Millis)
	}
	for _, b := range bars {
		b.Left = 100 * offset(b) / total
		b.Width = 100 * b.Millis / total
	}
}

// asTree sets Depth, and returns the bars with each one's children after it.
func asTree(bars []*bar) []*bar {
	children := map[string][]*bar{}
	known := map[string]bool{}
	for _, b := range bars {
		children[b.Parent] = append(children[b.Parent], b)
		known[b.ID] = true
	}

	var ordered []*bar
	placed := map[*bar]bool{}
	var place func(b *bar, depth int)
	place = func(b *bar, depth int) {
		if placed[b] {
			return
		}
		placed[b] = true
		b.Depth = min(depth, deepestIndent)
		ordered = append(ordered, b)
		for _, child := range children[b.ID] {
			place(child, depth+1)
		}
	}
	for _, b := range bars {
		if !known[b.Parent] {
			place(b, 0)
		}
	}
	// Those that are left have parents that form a circle.
	for _, b := range bars {
		place(b, 0)
	}
	return ordered
}
