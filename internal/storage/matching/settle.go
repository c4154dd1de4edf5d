// Package matching takes spans that were just inserted, reads the rows around them, and writes what the package match
// makes of those: a synthetic row for each call that several spans describe, and its spans marked as members.
package matching

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/toolspan/toolspan/internal/process/match"
	"github.com/toolspan/toolspan/internal/storage/connection"
	"github.com/toolspan/toolspan/internal/storage/rollup"
	"github.com/toolspan/toolspan/internal/storage/rows"
	"github.com/toolspan/toolspan/internal/storage/table"
)

const (
	// windowRows is about how many rows are matched at once.
	windowRows = 100_000
	// maxRounds bounds how often a window is read, to fetch missing rows or to repair another collector's write.
	maxRounds = 6
	// maxStretches is how many separate stretches of time are read for one batch. More are read as one.
	maxStretches = 8
)

// Matcher matches the spans of one writer. It is safe for concurrent use, and beside the matchers of other collectors.
type Matcher struct {
	db      *connection.DB
	rollups *rollup.Keeper
	// appliedAliases holds the pairs of names that need no more work.
	appliedAliases sync.Map
}

// New returns a matcher, which tells rollups of the earlier calls that a server's new name changes.
func New(db *connection.DB, rollups *rollup.Keeper) *Matcher {
	return &Matcher{db: db, rollups: rollups}
}

// Match matches new spans, given in order of time, with each other and with those stored.
// It reads only around them, so its cost does not grow with history. It adds to changed each hour whose calls it may have changed.
func (m *Matcher) Match(ctx context.Context, inserted []*match.Span, changed rollup.Hours) error {
	if err := m.learnAliases(ctx, inserted); err != nil {
		return fmt.Errorf("learning a server's names: %w", err)
	}
	return m.settle(ctx, inserted, changed)
}

func (m *Matcher) settle(ctx context.Context, spans []*match.Span, changed rollup.Hours) error {
	for _, stretch := range stretches(spans) {
		if err := m.settleStretch(ctx, stretch, changed); err != nil {
			return fmt.Errorf("matching spans to calls: %w", err)
		}
	}
	return nil
}

// stretches splits spans at long gaps, so that a straggler from last week does not make it read the week.
func stretches(spans []*match.Span) [][]*match.Span {
	var parts [][]*match.Span
	from := 0
	for i := 1; i < len(spans); i++ {
		if spans[i].Start.Sub(spans[i-1].Start) > 4*linkedSkew {
			parts = append(parts, spans[from:i])
			from = i
		}
	}
	if len(parts) > maxStretches {
		return [][]*match.Span{spans}
	}
	return append(parts, spans[from:])
}

func (m *Matcher) settleStretch(ctx context.Context, spans []*match.Span, changed rollup.Hours) error {
	if len(spans) == 0 {
		return nil
	}
	w := newWindow(spans)
	var nearby uint64
	var mixed, sharedIDs bool
	if err := m.db.Scan(ctx, w.survey(spans[0]), &nearby, &mixed, &sharedIDs); err != nil {
		return err
	}
	if !mixed && !sharedIDs {
		return nil
	}
	length := w.lastStart.Sub(w.firstStart)
	if nearby <= windowRows || length <= 10*match.Slack {
		return m.settleWindow(ctx, w, mixed, changed)
	}

	byStart := func(span *match.Span, at time.Time) int { return span.Start.Compare(at) }
	half, _ := slices.BinarySearchFunc(spans, w.firstStart.Add(length/2), byStart)
	if err := m.settleStretch(ctx, spans[:half], changed); err != nil {
		return err
	}
	return m.settleStretch(ctx, spans[half:], changed)
}

// settleWindow loads a window's rows, and writes those that must change. Mixed says that they were seen from several positions.
func (m *Matcher) settleWindow(ctx context.Context, w window, mixed bool, changed rollup.Hours) error {
	var aliases map[string][]string
	if mixed {
		var err error
		aliases, err = m.storedAliases(ctx)
		if err != nil {
			return err
		}
	}
	// wanted are the ids of spans that a plan has found it lacks.
	wanted := map[uint64]bool{}
	for round := range maxRounds {
		withWanted, err := table.AttachIDs(ctx, slices.Collect(maps.Keys(wanted)))
		if err != nil {
			return err
		}
		candidates := w.candidates(mixed, len(wanted) > 0)
		spans, err := table.Select(withWanted, m.db, rows.MatchColumns, candidates)
		if err != nil {
			return err
		}
		var checksum uint64
		for _, span := range spans {
			checksum += span.Version + 1
			span.Learned = aliases[span.Server]
			// A try that failed after matching has left its changes unmarked.
			if span.Rewritten() {
				changed.Add(span.Start, 0)
			}
		}

		plan := match.Settle(spans, w.firstStart, w.lastStart)
		if len(plan.Changes) == 0 {
			return nil
		}
		wantedBefore := len(wanted)
		for _, id := range plan.Missing {
			wanted[id] = true
		}
		// The last two rounds are kept for writing, whatever is still missing.
		if len(wanted) > wantedBefore && round < maxRounds-2 {
			continue
		}
		for _, change := range plan.Changes {
			changed.Add(change.Row.Start, 0)
		}
		if err := m.apply(ctx, plan.Changes); err != nil {
			return err
		}

		// Each change adds a row of version 0 or raises a version by 1. Any other sum means that
		// another collector has written meanwhile, perhaps from an older view, which the next round repairs.
		var checksumNow uint64
		if err := m.db.Scan(withWanted, "SELECT sum(version + 1) FROM "+candidates, &checksumNow); err != nil {
			return err
		}
		if checksumNow == checksum+uint64(len(plan.Changes)) {
			return nil
		}
	}
	return nil
}
