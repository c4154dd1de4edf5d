package rollup

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/toolspan/toolspan/internal/storage/connection"
	"github.com/toolspan/toolspan/internal/storage/table"
)

const (
	// lookEvery is how long writes to an hour must pause before it is rolled up.
	lookEvery = 10 * time.Second
	// lookWhenIdle is how often a collector that has written nothing looks for another's unfinished work.
	lookWhenIdle = 10 * time.Minute
)

// Keeper marks the hours that one writer changes, and rolls them up in the background. It is safe for concurrent use.
type Keeper struct {
	db *connection.DB
	// behind is set by a write, until the rollups have caught up.
	behind atomic.Bool
}

// NewKeeper returns a keeper, which does nothing in the background until Run.
func NewKeeper(db *connection.DB) *Keeper { return &Keeper{db: db} }

// Mark makes the views read these hours from the calls until they are rolled up again. It must follow the write.
func (k *Keeper) Mark(ctx context.Context, changed Hours) error {
	if len(changed) == 0 {
		return nil
	}
	var marks []*hourRow
	for hour, writes := range changed {
		marks = append(marks, &hourRow{hour: time.Unix(hour, 0), writes: writes})
	}
	k.behind.Store(true)
	return table.Insert(ctx, k.db, "marks", hourColumns, marks)
}

// Run rolls up each hour once writes to it have paused, until ctx ends.
func (k *Keeper) Run(ctx context.Context, onError func(error)) {
	ticker := time.NewTicker(lookEvery)
	defer ticker.Stop()
	var lastLook time.Time
	var lastCounts Hours
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		wasBehind := k.behind.Swap(false)
		if !wasBehind && time.Since(lastLook) < lookWhenIdle {
			continue
		}
		lastLook = time.Now()
		counts, err := k.rebuildPaused(ctx, lastCounts)
		lastCounts = counts
		if err != nil || len(counts) > 0 {
			k.behind.Store(true)
		}
		if err != nil && ctx.Err() == nil {
			onError(fmt.Errorf("rolling up calls: %w", err))
		}
	}
}

// rebuildPaused rebuilds the outdated hours whose counters are as they were at the last look. It returns the counters of the others.
func (k *Keeper) rebuildPaused(ctx context.Context, lastCounts Hours) (Hours, error) {
	outdated, err := outdatedHours(ctx, k.db)
	if err != nil {
		return nil, err
	}
	busy := Hours{}
	var paused []*hourRow
	for _, h := range outdated {
		if lastCounts[h.hour.Unix()] == h.writes {
			paused = append(paused, h)
		} else {
			busy[h.hour.Unix()] = h.writes
		}
	}
	return busy, rebuildAll(ctx, k.db, paused)
}
