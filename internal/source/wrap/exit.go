package wrap

import (
	"fmt"
	"os"
	"syscall"
)

// Exit is how a server ended.
type Exit struct {
	// Code is the exit code, or 128 plus the signal's number.
	Code   int
	signal syscall.Signal
}

func exitOf(state *os.ProcessState) Exit {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return Exit{Code: 128 + int(status.Signal()), signal: status.Signal()}
	}
	return Exit{Code: state.ExitCode()}
}

func (e Exit) String() string {
	if e.signal != 0 {
		return fmt.Sprintf("was ended by signal %d (%s)", e.signal, e.signal)
	}
	return fmt.Sprintf("exited with code %d", e.Code)
}

// expected reports whether clients stop servers this way.
func (e Exit) expected() bool {
	return e.Code == 0 || e.Code == 128+int(syscall.SIGTERM) || e.Code == 128+int(syscall.SIGINT)
}
