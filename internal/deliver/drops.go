package deliver

import (
	"context"

	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/toolspan/toolspan/internal/model/attr"
	"github.com/toolspan/toolspan/internal/model/mcpspan"
)

// DroppedRecords is the reason under which Drops are lost.
const DroppedRecords = "records that wrap or proxy dropped"

// Drops returns how many records the notices among some log records say that wrap or proxy has dropped.
func Drops(logs plog.Logs) int64 {
	var dropped uint64
	for _, event := range attr.Records(logs) {
		dropped += attr.Count(event.Attributes(), mcpspan.Dropped)
	}
	return int64(dropped)
}

// CountingDrops returns a sink that counts as lost what wrap and proxy say that they have dropped.
// It counts only after delivery, since a batch that fails comes again.
func (s Sink) CountingDrops(lose Losses) Sink {
	next := s.Logs
	if next == nil {
		return s
	}
	s.Logs = func(ctx context.Context, logs plog.Logs) error {
		dropped := Drops(logs) // next may change the batch
		if err := next(ctx, logs); err != nil {
			return err
		}
		if dropped > 0 {
			lose(DroppedRecords, dropped)
		}
		return nil
	}
	return s
}
