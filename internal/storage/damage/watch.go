package damage

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/toolspan/toolspan/internal/base/clock"
	"github.com/toolspan/toolspan/internal/storage/connection"
	"github.com/toolspan/toolspan/internal/storage/table"
)

const watchEvery = 30 * time.Second

// Watch looks for damage that none of this process's own statements meets, and tallies all that is found, until ctx ends.
func (m *Mender) Watch(ctx context.Context, lose func(reason string, count int64), onError func(error)) {
	var last time.Time
	for {
		now := time.Now()
		lookErr := m.Look(ctx, last)
		err := errors.Join(lookErr, Tally(ctx, m.db, lose))
		if err == nil {
			last = now
		} else if ctx.Err() == nil && !connection.IsUnreachable(err) {
			onError(fmt.Errorf("looking for damaged parts: %w", err))
		}
		if !clock.Pause(ctx, watchEvery) {
			return
		}
	}
}

// Tally gives lose what went with each part that has been set aside, by whichever process, and that no call has tallied yet.
func Tally(ctx context.Context, db *connection.DB, lose func(reason string, count int64)) error {
	return db.OnEachNode(ctx, func(server *connection.DB, _ connection.Node) error {
		parts, err := readLedger(ctx, server)
		if err != nil {
			return err
		}
		parts = slices.DeleteFunc(parts, func(p *Part) bool { return p.State != SetAside })
		if err := note(ctx, server, tallied, parts...); err != nil {
			return err
		}
		for _, part := range parts {
			if reason, count := part.tally(); count > 0 {
				lose(reason, count)
			}
		}
		return nil
	})
}

// failure is the last of one code on a server.
type failure struct {
	code    uint64
	message string
}

var failureColumns = []table.Column[failure]{
	table.Number("toUInt64(code)", func(f *failure) *uint64 { return &f.code }),
	table.Text("last_error_message", func(f *failure) *string { return &f.message }),
}

// Look follows up what has failed on the servers since a time: merges, mutations, other programs' queries, and loading parts at a start.
// With the zero time, it checks the newest parts instead.
func (m *Mender) Look(ctx context.Context, since time.Time) error {
	if since.IsZero() {
		_, err := m.Check(ctx, Newest)
		return err
	}
	var failures []*failure
	err := m.db.OnEachNode(ctx, func(server *connection.DB, _ connection.Node) error {
		recent := fmt.Sprintf("system.errors WHERE last_error_time >= now() - %.0f", time.Since(since).Seconds()+2)
		own, err := table.Select(ctx, server, failureColumns, recent)
		failures = append(failures, own...)
		return err
	})
	if err != nil && !connection.HasCode(err, connection.CodeAccessDenied) {
		return err
	}
	for _, failed := range failures {
		if !isSuspect(int32(failed.code), failed.message) { //nolint:gosec // it was one before
			continue
		}
		if err := m.suspect(ctx, failed.message); err != nil {
			return err
		}
	}
	return m.Notice(ctx)
}
