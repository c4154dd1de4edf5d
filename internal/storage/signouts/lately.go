package signouts

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"
)

const (
	// followFor is how long after it was last asked about a session is still among those that are read.
	followFor = 15 * time.Second
	// readTimeout ends a read that the store does not answer.
	readTimeout = 30 * time.Second
)

// recentAnswers shares one read of the store among all who ask within the same second of the clock. The zero value is ready to use.
type recentAnswers struct {
	mu sync.Mutex
	// asked is when each session was last asked about.
	asked  map[string]time.Time
	latest *reading
}

// reading is one read of the store. Its signedOut and err are set once done is closed.
type reading struct {
	second    int64
	sessions  map[string]time.Time
	done      chan struct{}
	signedOut []string
	err       error
}

// readFunc returns those of some sessions that are signed out.
type readFunc func(ctx context.Context, sessions []string) ([]string, error)

func (a *recentAnswers) answer(ctx context.Context, session string, read readFunc) (bool, error) {
	shared := a.readingOf(ctx, session, read)
	select {
	case <-shared.done:
		return slices.Contains(shared.signedOut, session), shared.err
	case <-ctx.Done():
		return false, ctx.Err()
	}
}

// readingOf returns a reading of this second that covers a session, and begins one if there is none.
func (a *recentAnswers) readingOf(ctx context.Context, session string, read readFunc) *reading {
	a.mu.Lock()
	defer a.mu.Unlock()
	now := time.Now()
	if a.asked == nil {
		a.asked = map[string]time.Time{}
	}
	a.asked[session] = now
	if a.latest != nil && a.latest.second == now.Unix() && !a.latest.sessions[session].IsZero() {
		return a.latest
	}
	maps.DeleteFunc(a.asked, func(_ string, last time.Time) bool { return now.Sub(last) > followFor })
	begun := &reading{second: now.Unix(), sessions: maps.Clone(a.asked), done: make(chan struct{})}
	a.latest = begun
	go func() {
		defer close(begun.done)
		// Others wait for it too, so it goes on if the one who began it leaves.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), readTimeout)
		defer cancel()
		begun.signedOut, begun.err = read(ctx, slices.Collect(maps.Keys(begun.sessions)))
	}()
	return begun
}
