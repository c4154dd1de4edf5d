// Package worker takes a function that runs until its context ends, and gives the Start and Stop that a component needs.
package worker

import "context"

// Work runs until its context ends.
type Work = func(context.Context)

// Worker is a component's background work. The zero value has none. It is not safe for concurrent use.
type Worker struct {
	cancel context.CancelFunc
	done   chan struct{}
}

// Start runs work in the background until Stop.
func (w *Worker) Start(work Work) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	w.cancel = cancel
	w.done = done
	go func() {
		defer close(done)
		work(ctx)
	}()
}

// Stop ends the work and waits for it, no longer than ctx lasts. It may be called before Start, and twice.
func (w *Worker) Stop(ctx context.Context) error {
	if w.cancel == nil {
		return nil
	}
	w.cancel()
	select {
	case <-w.done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
