package clock

import (
	"context"
	"time"
)

// Pause waits for a time, and reports false if ctx ends first.
func Pause(ctx context.Context, length time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(length):
		return true
	}
}

// AwaitBeat is Pause until the clock's next multiple of a period. Loops that poll then wake together, and waking is most of their cost.
func AwaitBeat(ctx context.Context, period time.Duration) bool {
	return Pause(ctx, UntilBeat(period))
}

// UntilBeat returns the time until the clock's next multiple of a period.
func UntilBeat(period time.Duration) time.Duration {
	return period - time.Duration(time.Now().UnixNano())%period
}
