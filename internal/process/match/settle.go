package match

import (
	"slices"
	"time"
)

// Change is a row to write. The columns that Span lacks are copied from the stored row Source.
type Change struct {
	Row, Source Span
}

// Plan is what it takes to make stored rows count each call once.
type Plan struct {
	Changes []Change
	// Missing lists the spans of merged calls that were seen only in part.
	// Load them, and the merged rows that name them, and settle again before trusting Changes.
	Missing []uint64
}

// Settle matches spans, which must include all that overlap or share an id with those that start
// between from and to. Spans at the edge may lack their own partners, so it changes only what is
// connected, now or as stored, to one that starts in that range.
func Settle(spans []*Span, from, to time.Time) Plan {
	all := observe(spans)
	stored := indexStored(spans)
	reached, oldRows := connected(spans, all, stored, from, to)

	var plan Plan
	kept := map[rowKey]bool{}
	for _, o := range reached {
		role := o.role()
		if role != o.Role {
			plan.Changes = append(plan.Changes, rewrite(o.Span, role))
		}
		if o.Role == Member && !o.inner && len(stored.byMember[o.SpanID]) == 0 {
			plan.Missing = append(plan.Missing, o.SpanID)
		}
		if role != Member || o.inner || o.group.merged {
			continue
		}
		o.group.merged = true
		row, donor := o.group.merge()
		kept[keyOf(&row)] = true
		if old := stored.byKey[keyOf(&row)]; old != nil {
			if old.Role == Merged && old.Facts == row.Facts && slices.Equal(old.Members, row.Members) {
				continue
			}
			row.Version = old.Version + 1
		}
		plan.Changes = append(plan.Changes, Change{Row: row, Source: *donor})
	}
	for _, old := range oldRows {
		if !kept[keyOf(old)] {
			plan.Changes = append(plan.Changes, rewrite(old, Void))
		}
		for _, id := range old.Members {
			if !stored.loaded[id] {
				plan.Missing = append(plan.Missing, id)
			}
		}
	}
	return plan
}

func (o *observation) role() Role {
	switch {
	case o.copyOf != nil:
		return Copy
	case o.inner || len(o.group.members) > 1:
		return Member
	default:
		return Call
	}
}

func rewrite(s *Span, role Role) Change {
	change := Change{Row: *s, Source: *s}
	change.Row.Role = role
	change.Row.Version++
	return change
}

type rowKey struct {
	start int64
	spanRef
}

func keyOf(s *Span) rowKey { return rowKey{start: s.Start.UnixNano(), spanRef: s.ref()} }

// storedRows finds the merged rows that are already stored.
type storedRows struct {
	byKey    map[rowKey]*Span
	byMember map[uint64][]*Span
	// loaded has the ids of the real spans that were given.
	loaded map[uint64]bool
}

func indexStored(spans []*Span) storedRows {
	stored := storedRows{byKey: map[rowKey]*Span{}, byMember: map[uint64][]*Span{}, loaded: make(map[uint64]bool, len(spans))}
	for _, s := range spans {
		if !s.Synthetic {
			stored.loaded[s.SpanID] = true
			continue
		}
		stored.byKey[keyOf(s)] = s
		if s.Role == Merged {
			for _, id := range s.Members {
				stored.byMember[id] = append(stored.byMember[id], s)
			}
		}
	}
	return stored
}

// connected returns the observations that new spans can affect, and the stored merged rows that they are in.
func connected(spans []*Span, all []*observation, stored storedRows, from, to time.Time) (reached []*observation, oldRows []*Span) {
	traces := map[string]bool{}
	for _, s := range spans {
		if !s.Synthetic && !s.Start.Before(from) && !s.Start.After(to) {
			traces[s.TraceID] = true
		}
	}
	byID := make(map[uint64][]*observation, len(all))
	copies := map[*observation][]*observation{}
	seen := make(map[any]bool, len(all)) // observations, groups and merged rows
	visit := func(observations ...*observation) {
		for _, o := range observations {
			if o != nil && !seen[o] {
				seen[o] = true
				reached = append(reached, o)
			}
		}
	}
	for _, o := range all {
		byID[o.SpanID] = append(byID[o.SpanID], o)
		if o.copyOf != nil {
			copies[o.copyOf] = append(copies[o.copyOf], o)
		}
		if traces[o.TraceID] {
			visit(o)
		}
	}
	for i := 0; i < len(reached); i++ {
		o := reached[i]
		visit(o.copyOf)
		visit(copies[o]...)
		if o.group != nil && !seen[o.group] {
			seen[o.group] = true
			visit(o.group.members...)
		}
		for _, old := range stored.byMember[o.SpanID] {
			if !seen[old] {
				seen[old] = true
				oldRows = append(oldRows, old)
				for _, id := range old.Members {
					visit(byID[id]...)
				}
			}
		}
	}
	return reached, oldRows
}
