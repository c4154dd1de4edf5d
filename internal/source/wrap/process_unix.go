//go:build unix

package wrap

import (
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
)

func newCommand(command []string) *exec.Cmd {
	return exec.Command(command[0], command[1:]...) //nolint:noctx // the user's own command, which only its client ends
}

// start starts the server in this process's group, as it would be without the shim, and forwards signals to it.
// The function that it returns must be called once the server has ended.
func start(cmd *exec.Cmd) (release func(), err error) {
	var forwarded []os.Signal
	for _, s := range []os.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2} {
		if !signal.Ignored(s) { // the server must inherit that
			forwarded = append(forwarded, s)
		}
	}
	signals := make(chan os.Signal, 16)
	signal.Notify(signals, forwarded...)
	// A client that stops reading must break the server's pipe, and not end the shim.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	untie, err := startTied(cmd)
	if err != nil {
		return nil, err
	}
	go func() {
		for s := range signals {
			_ = cmd.Process.Signal(s)
		}
	}()
	return untie, nil
}

// Mirror ends this process as the server ended.
func (e Exit) Mirror() {
	if e.signal != 0 {
		// Go's runtime ignores some signals and prints a trace for others. A shell dies of any.
		_ = syscall.Exec("/bin/sh", []string{"sh", "-c", fmt.Sprintf("ulimit -c 0; kill -%d $$; exit %d", e.signal, e.Code)}, nil)
	}
	os.Exit(e.Code)
}
