package deliver

import (
	"context"

	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/toolspan/toolspan/internal/model/attr"
	"github.com/toolspan/toolspan/internal/model/mcpspan"
)

// CountingDrops returns a sink that counts as lost what wrap and proxy say that they have dropped.
// It counts only after delivery, since a batch that fails comes again.
func (s Sink) CountingDrops(lose Losses) Sink {
	next := s.Logs
	if next == nil {
		return s
	}
	s.Logs = func(ctx context.Context, logs plog.Logs) error {
		var dropped uint64
		for _, event := range attr.Records(logs) {
			dropped += attr.Count(event.Attributes(), mcpspan.Dropped)
		}
		if err := next(ctx, logs); err != nil {
			return err
		}
		if dropped > 0 {
			lose("records that wrap or proxy dropped", int64(dropped))
		}
		return nil
	}
	return s
}
