package deliver

import (
	"context"
	"slices"

	"github.com/zeebo/xxh3"
)

// Resuming returns Deliver for one spool's reader. While a batch's log records fail, it does not pass on its spans again.
func (s Sink) Resuming() func(context.Context, [][]byte) error {
	// These are the hashes of the records that were passed on, and are still in the spool.
	passed := map[uint64]bool{}
	return func(ctx context.Context, records [][]byte) error {
		var spans, logs [][]byte
		for _, record := range records {
			if HoldsSpans(record) {
				spans = append(spans, record)
			} else {
				logs = append(logs, record)
			}
		}
		fresh := spans
		if len(passed) > 0 {
			fresh = slices.DeleteFunc(slices.Clone(spans), func(record []byte) bool { return passed[xxh3.Hash(record)] })
		}
		if err := s.Deliver(ctx, fresh); err != nil {
			return err
		}
		if err := s.Deliver(ctx, logs); err != nil {
			for _, record := range fresh {
				passed[xxh3.Hash(record)] = true
			}
			return err
		}
		for i := 0; i < len(spans) && len(passed) > 0; i++ {
			delete(passed, xxh3.Hash(spans[i]))
		}
		return nil
	}
}
