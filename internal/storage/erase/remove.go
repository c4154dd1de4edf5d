// Package erase takes a request to delete by age, user or session, and removes those rows or their content, from the store and from spools.
// It also gives writers a Policy, so that nothing removed comes back from a file or from a sender's backlog.
//
// An erasure saves the hashes of its names (names.go). A span that names no one can be known as the subject's only by the spans around it,
// which may be stored, waiting or yet to come. So a sifter gathers those (sifter.go), judges them (judge.go), and leaves a tombstone for each
// that goes (tombstone.go). Mutations then read the tombstones (purge.go), and so does the judging of what comes later.
package erase

import (
	"context"
	"errors"
	"time"

	"github.com/toolspan/toolspan/internal/storage/connection"
)

// Removal is a request to delete by age.
type Removal struct{ until removals }

// Before is the removal of all that happened before a time.
func Before(t time.Time) Removal { return Removal{until: removals{keyEverything: t}} }

// ContentBefore is the removal of only the content of that.
func ContentBefore(t time.Time) Removal {
	return Removal{until: removals{keyAllContent: t}}
}

// Count is how many rows of one kind a removal concerns.
type Count struct {
	What string
	Rows uint64
}

// Preview counts what a removal would delete or change.
func Preview(ctx context.Context, db *connection.DB, removal Removal) ([]Count, error) {
	return countSweeps(ctx, db, removal.sweeps())
}

// Remove carries a removal out in the store, and rewrites the files that held it. After an error, doing it again finishes the work.
func Remove(ctx context.Context, db *connection.DB, removal Removal) error {
	ctx = connection.UsingLastRoom(ctx)
	err := removal.until.save(ctx, db)
	if isDiskFull(err) {
		// Dropping whole days is the one step that needs no room.
		if err := dropWholeDays(ctx, db, removal); err != nil {
			return err
		}
		err = removal.until.save(ctx, db)
	}
	if err != nil {
		return err
	}
	return enforce(ctx, db, removal)
}

// Retain removes from the store and from some spools what is older than the given ages, of which zero keeps for ever.
func Retain(ctx context.Context, db *connection.DB, spools *Spools, all, content time.Duration) error {
	removal := Removal{until: removals{}}
	if all > 0 {
		removal.until[keyEverything] = cutFor(all)
	}
	if content > 0 {
		removal.until[keyAllContent] = cutFor(content)
	}
	spools.Clean(ctx, removal)
	if err := Remove(ctx, db, removal); err != nil {
		return errors.Join(err, spools.Err)
	}
	partsErr := ClearDetached(ctx, db, removal, false)
	if connection.HasCode(partsErr, connection.CodeAccessDenied) {
		return spools.Err
	}
	return errors.Join(spools.Err, partsErr)
}

const day = 24 * time.Hour

// cutFor cuts at midnight UTC from two days up, so that whole days are dropped and nothing is rewritten.
func cutFor(age time.Duration) time.Time {
	cut := time.Now().Add(-age)
	if age >= 2*day {
		return cut.Truncate(day)
	}
	return cut
}
