package deliver

import (
	"context"
	"path/filepath"

	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.uber.org/zap"

	"github.com/toolspan/toolspan/internal/deliver/spool"
)

// The reasons for which a spool loses something, as a heartbeat says them.
const (
	SetAside       = "invalid batches set aside"
	DamagedRecords = "records that were damaged on disk"
	// DamagedBatches are those whose count of records was damaged too, or never written.
	DamagedBatches = "batches of unknown size that were damaged on disk"
)

// Losses learns how many of something are gone for good.
type Losses func(reason string, count int64)

// SpoolReader returns a reader that delivers the spool in dir, and logs its troubles.
// What deliver refuses with a permanent error is set aside, as is damage, and both are given to lose.
func SpoolReader(dir string, deliver func(context.Context, [][]byte) error, logger *zap.Logger, lose Losses) *spool.Reader {
	var lastFailure string
	aside := zap.String("folder", filepath.Join(dir, spool.RejectedDir))
	return &spool.Reader{
		Dir:     dir,
		Deliver: deliver,
		Invalid: consumererror.IsPermanent,
		OnRetry: func(err error) {
			if err.Error() != lastFailure { // An outage can go on for hours, and is logged once.
				lastFailure = err.Error()
				logger.Warn("Delivery failed; the data waits on disk and will be tried again", zap.String("spool", dir), zap.Error(err))
			}
		},
		OnReject: func(err error) {
			lose(SetAside, 1)
			logger.Error("Invalid data was set aside", aside, zap.Error(err))
		},
		OnDrops: func(count int) { lose(DroppedRecords, int64(count)) },
		OnDamage: func(damage spool.Damage) {
			if damage.Items > 0 {
				lose(DamagedRecords, int64(damage.Items))
			} else {
				lose(DamagedBatches, 1)
			}
			logger.Error("Data that was damaged on disk was set aside", aside, zap.String("from", damage.Segment), zap.Int("bytes", damage.Bytes))
		},
	}
}
