package connection

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/toolspan/toolspan/internal/base/clock"
)

const (
	// replicaPatience is how long a statement waits for another writer's quorum, or for a replica that lags.
	replicaPatience = 30 * time.Second
	replicaPause    = 100 * time.Millisecond
)

// Mend is given the failure of work that began at some time, and reports whether its cause has been removed since.
type Mend func(ctx context.Context, failure error, began time.Time) bool

// MendWith has failures passed to mend. Call it before the DB is used.
func (db *DB) MendWith(mend Mend) { db.mend = mend }

// Retry runs some work, and again after a failure that has passed or has been mended. The work must be safe to repeat.
func (db *DB) Retry(ctx context.Context, work func() error) error {
	deadline := time.Now().Add(replicaPatience)
	for {
		began := time.Now()
		err := work()
		if err == nil {
			return nil
		}
		if HasCode(err, CodeQuorumPending, CodeReplicaLags) && began.Before(deadline) {
			// The pause is random, so that collectors that have collided do not do so again.
			pause := rand.N(replicaPause) //nolint:gosec // it guards no secret
			if clock.Pause(ctx, pause) {
				continue
			}
		}
		if db.mend == nil || ctx.Err() != nil || !db.mend(ctx, err, began) {
			return err
		}
	}
}
