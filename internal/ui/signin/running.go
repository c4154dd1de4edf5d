package signin

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/toolspan/toolspan/internal/base/clock"
)

// recheckEvery is how soon a running request ends once its session has expired or was signed out elsewhere, or its token was replaced.
const recheckEvery = time.Second

// serveWhileAdmitted passes a request on, and breaks it off once it would no longer be let in. The live feed and downloads can run for long.
func (g *Gate) serveWhileAdmitted(w http.ResponseWriter, r *http.Request, person Person, next http.Handler) {
	ctx, cancel := context.WithCancel(context.WithValue(r.Context(), personKey{}, person))
	var watching sync.WaitGroup
	defer watching.Wait() // The writer must not be touched after the request.
	defer cancel()
	signedOut := g.signedOut.next()
	watching.Go(func() {
		if g.awaitRefusal(ctx, r, signedOut) {
			// The deadline stops a handler that waits for a slow browser, or has read all that it will send.
			_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(-time.Second))
			cancel()
		}
	})
	next.ServeHTTP(w, r.WithContext(ctx))
}

// awaitRefusal returns true once a request would be refused, or false once ctx ends.
func (g *Gate) awaitRefusal(ctx context.Context, r *http.Request, signedOut <-chan struct{}) bool {
	for {
		select {
		case <-ctx.Done():
			return false
		case <-time.After(clock.UntilBeat(recheckEvery)): // All requests check on the same beat, and so share one answer.
		case <-signedOut:
			signedOut = g.signedOut.next()
		}
		if _, err := g.identify(ctx, r, SignOuts.HadLately); err != nil {
			return ctx.Err() == nil
		}
	}
}

// broadcast wakes all who wait for an event. The zero value is ready to use.
type broadcast struct {
	mu      sync.Mutex
	waiting chan struct{}
}

// next returns a channel that the next announcement closes.
func (b *broadcast) next() <-chan struct{} {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.waiting == nil {
		b.waiting = make(chan struct{})
	}
	return b.waiting
}

func (b *broadcast) announce() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.waiting != nil {
		close(b.waiting)
		b.waiting = nil
	}
}
