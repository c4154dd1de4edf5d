//go:build !linux && !darwin

package engine

import "context"

// process is never started on this system, for which there is no chDB library.
type process struct {
	port   int
	exited chan struct{}
}

func checkUsable(string) error { return errNoBuild }

func startProcess(context.Context, string, string, int) (*process, error) { return nil, errNoBuild }

func (*process) stop() {}
