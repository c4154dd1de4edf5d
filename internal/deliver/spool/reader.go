package spool

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/gofrs/flock"

	"github.com/toolspan/toolspan/internal/base/clock"
)

const (
	// shortestPause and longestPause bound the pause after a delivery, which is otherwise pauseFactor times as long as that took.
	shortestPause = 100 * time.Millisecond
	pollEvery     = 250 * time.Millisecond
	longestPause  = 700 * time.Millisecond
	pauseFactor   = 3
	// longestRetry bounds the pause after a failure.
	longestRetry = 5 * time.Second
	// RejectedDir is the folder, inside a spool, of what could never be delivered. It is a spool too.
	RejectedDir = "rejected"
	// maxRejected is the most that RejectedDir holds.
	maxRejected = 256 << 20
)

// Reader delivers a spool's records at least once, each writer's in order. It is not safe for concurrent use.
type Reader struct {
	Dir string
	// Deliver passes records on. It is called again after an error, unless Invalid says that the data is at fault.
	Deliver func(ctx context.Context, records [][]byte) error
	// Invalid reports whether an error from Deliver would come back on every try.
	Invalid func(error) bool
	// Halve, if set, splits a record in two, or returns nothing for the least of records. A batch that keeps failing is then
	// delivered in parts, so Deliver must count once what it is given twice.
	Halve func(record []byte) [][]byte
	// Watched, if set, reports whether someone waits for the records. While nobody does, they wait for each other,
	// so that a trickle costs a delivery only every few seconds. Another process can cut that short with Hurry.
	Watched func() bool
	// BatchBytes is about the most that is delivered at once. The default is 16 MiB.
	BatchBytes int64
	// Peek leaves the records in the spool, for another reader to deliver.
	Peek bool
	// Wake, if set, tells of new records, so that they need not be polled for. It gives when the first of them came.
	Wake <-chan time.Time
	// OnRetry learns of each failure that will be tried again.
	OnRetry func(error)
	// OnReject learns of each record that was moved to RejectedDir, and OnDamage of each stretch that could not be read.
	OnReject func(error)
	OnDamage func(Damage)
	// OnDrops learns what NoteDrops was told.
	OnDrops func(count int)

	// places holds, by their paths, how far segments have been delivered whose files do not say so: with Peek, or on a read-only disk.
	places map[string]place
	// save, if set, stands in for the disk when a delivery is noted.
	save func(progress) error
	// failures counts the deliveries that have failed in a row, and drained the bytes of the last Drain.
	failures int
	drained  int64
	// lockedOut means that the last Drain found another at work on the spool.
	lockedOut bool
}

// Run delivers records as they come, until ctx ends.
func (r *Reader) Run(ctx context.Context) {
	retry := backoff.NewExponentialBackOff()
	retry.InitialInterval = pollEvery
	retry.MaxInterval = longestRetry
	for {
		began := time.Now()
		if err := r.drainForWaiters(ctx); err != nil && ctx.Err() == nil {
			r.OnRetry(err)
			if !clock.Pause(ctx, retry.NextBackOff()) {
				return
			}
			continue
		}
		retry.Reset()
		if !r.rest(ctx, time.Since(began)) {
			return
		}
		if r.lockedOut {
			continue
		}
		since := r.awaitRecords(ctx)
		r.gather(ctx, began, since)
	}
}

// rest pauses after a Drain that took so long. Much of a delivery's cost is fixed, so a busy spool waits for larger batches.
func (r *Reader) rest(ctx context.Context, took time.Duration) bool {
	pause := min(max(shortestPause, pauseFactor*took), longestPause)
	switch {
	case r.Wake == nil && took < shortestPause:
		return clock.AwaitBeat(ctx, pollEvery)
	case r.Watched != nil && r.Watched():
		return clock.Pause(ctx, shortestPause)
	default:
		return clock.Pause(ctx, pause)
	}
}

// awaitRecords waits on Wake, if it is set. It also returns now and then, so that a segment whose writer has left is deleted.
// It returns since when records have waited, or the zero time if it does not know of any.
func (r *Reader) awaitRecords(ctx context.Context) (since time.Time) {
	if r.Wake == nil {
		return time.Time{}
	}
	select {
	case <-ctx.Done():
	case since = <-r.Wake:
	case <-time.After(segmentAge / 4):
	}
	return since
}

// Drain delivers what the spool holds now, up to the first failure.
// It does nothing while another reader is at work on the same spool.
func (r *Reader) Drain(ctx context.Context) error {
	r.drained = 0
	r.lockedOut = false
	if paths, err := segments(r.Dir); len(paths) == 0 {
		if errors.Is(err, os.ErrNotExist) {
			return nil
		}
		return err
	}
	lock := readerLock(r.Dir)
	if mine, err := lock.TryLock(); !mine {
		r.lockedOut = true
		return err
	}
	defer lock.Close()
	// The segments are listed again, since another reader may have deleted some before the lock was ours.
	paths, err := segments(r.Dir)
	if err != nil {
		return err
	}
	err = r.deliverAll(ctx, paths)
	if err != nil && ctx.Err() == nil && !r.Peek {
		noteFailure(r.Dir, err)
	}
	return err
}

// readerLock is held by whoever delivers from a spool, or scrubs it.
func readerLock(dir string) *flock.Flock { return flock.New(filepath.Join(dir, "reader"+lockExt)) }
