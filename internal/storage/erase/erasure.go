package erase

import (
	"context"
	"time"

	"github.com/toolspan/toolspan/internal/storage/connection"
	"github.com/toolspan/toolspan/internal/storage/rollup"
)

// PreviewErasure counts the stored rows that Erase would delete.
func PreviewErasure(ctx context.Context, db *connection.DB, of Subject) ([]Count, error) {
	keys, _, err := of.keys(ctx, db, nil)
	if err != nil {
		return nil, err
	}
	s, err := sifterFor(ctx, db, keys)
	if err != nil {
		return nil, err
	}
	s.dryRun = true
	return s.siftAndCount(ctx)
}

// Erase deletes all that is recorded of a subject so far, from the store and from some spools, and counts the stored rows.
// What it cannot take from a spool does not stop it, and is in their Err. After an error, doing it again finishes the work.
func Erase(ctx context.Context, db *connection.DB, of Subject, spools *Spools) ([]Count, error) {
	ctx = connection.UsingLastRoom(ctx)
	until := time.Now()
	if err := db.SyncReplicas(ctx, recordedTables...); err != nil {
		return nil, err
	}
	if err := of.nameEarlierRows(ctx, db); err != nil {
		return nil, err
	}
	keys, shared, err := of.keys(ctx, db, of.sightingsIn(ctx, spools))
	if err != nil {
		return nil, err
	}
	if err := announceErasure(ctx, db, keys, shared, until); err != nil {
		return nil, err
	}
	s, err := sifterFor(ctx, db, keys)
	if err != nil {
		return nil, err
	}
	// Records move from the spools to the store, so none can slip past in this order.
	spools.scrub(ctx, &erasing{filter: s, subject: of})
	counts, err := s.siftAndCount(ctx)
	if err != nil {
		return nil, err
	}
	if err := markAhead(ctx, db, keys, until); err != nil {
		return nil, err
	}
	if err := s.purge(ctx); err != nil {
		return nil, err
	}

	// Only now are all the calls known whose nameless spans may still wait. This also waits for a write that began before.
	s.underWay = nil
	spools.scrub(ctx, &erasing{filter: s, subject: of})
	if err := s.repeat(ctx); err != nil {
		return nil, err
	}
	return counts, updateRollups(ctx, db)
}

// RepeatErasures removes again all that was ever erased by name, for after a restore. What was removed by age may come back.
func RepeatErasures(ctx context.Context, db *connection.DB) error {
	s, err := sifterFor(ctx, db, nil)
	if err != nil {
		return err
	}
	if err := s.repeat(ctx); err != nil {
		return err
	}
	return updateRollups(ctx, db)
}

// announceErasure makes every writer leave out what some keys name.
func announceErasure(ctx context.Context, db *connection.DB, keys, shared keySet, until time.Time) error {
	erased := removals{}
	for key := range shared {
		erased[key] = time.Unix(0, 0)
	}
	for key := range keys {
		erased[key] = until
	}
	if err := erased.save(ctx, db); err != nil {
		return err
	}
	// This comes last, since on a cluster an insert is not whole at once.
	if err := (removals{keyLastErasure: until}).save(ctx, db); err != nil {
		return err
	}
	return rollup.Notify(ctx, db)
}

func sifterFor(ctx context.Context, db *connection.DB, underWay keySet) (*sifter, error) {
	policy, err := NewGuard(db).Policy(ctx)
	if err != nil {
		return nil, err
	}
	s := newSifter(policy)
	s.underWay = underWay
	s.counted = keySet{}
	return s, nil
}

func (s *sifter) siftAndCount(ctx context.Context) ([]Count, error) {
	others, err := countPersonal(ctx, s.db, s.underWay)
	if err != nil {
		return nil, err
	}
	if err := s.siftStored(ctx); err != nil {
		return nil, err
	}
	return append([]Count{{What: "spans", Rows: uint64(len(s.counted))}}, others...), nil
}

// repeat removes from every table all that any erasure concerns.
func (s *sifter) repeat(ctx context.Context) error {
	if err := sweepPersonal(ctx, s.db, s.policy.Horizon()); err != nil {
		return err
	}
	if err := s.siftStored(ctx); err != nil {
		return err
	}
	return s.purge(ctx)
}
