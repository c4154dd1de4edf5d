package deliver

import (
	"context"
	"path/filepath"

	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.uber.org/zap"

	"github.com/toolspan/toolspan/internal/deliver/spool"
)

// SpoolReader returns a reader that delivers the spool in dir, and logs its troubles.
// What deliver refuses with a permanent error is set aside, and onReject is called each time.
func SpoolReader(dir string, deliver func(context.Context, [][]byte) error, logger *zap.Logger, onReject func()) *spool.Reader {
	var lastFailure string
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
			onReject()
			logger.Error("Invalid data was set aside", zap.String("folder", filepath.Join(dir, spool.RejectedDir)), zap.Error(err))
		},
	}
}
