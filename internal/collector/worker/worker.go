// Package worker takes a function that runs until its context ends, and gives the Start and Stop that a component needs.
package worker

import "context"

// Worker is a component's background work. The zero value has none.
type Worker struct {
	cancel context.CancelFunc
	done   chan struct{}
}

// Start runs work until Stop.
func (w *Worker) Start(work func(context.Context)) {
	var ctx context.Context
	ctx, w.cancel = context.WithCancel(context.Background())
	w.done = make(chan struct{})
	go func() {
		defer close(w.done)
		work(ctx)
	}()
}

// Stop ends the work and waits for it, no longer than ctx lasts. It is safe before Start, and twice.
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
