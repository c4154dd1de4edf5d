//go:build unix && !linux

package wrap

import (
	"os/exec"
	"strconv"
	"syscall"
)

// startTied starts a server that dies with this process, even by SIGKILL. These systems have no flag for that,
// so a shell waits on a pipe from this process, and kills the server if the pipe closes with nothing in it.
func startTied(cmd *exec.Cmd, started func()) (untie func(), err error) {
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	started() // first, or the shell would inherit what this closes
	untie, err = startWatchdog(cmd.Process.Pid)
	if err != nil {
		return func() {}, nil //nolint:nilerr // the server runs, and still ends when its input does
	}
	return untie, nil
}

// startWatchdog starts that shell, and returns the function that dismisses it.
func startWatchdog(pid int) (dismiss func(), err error) {
	//nolint:noctx,gosec // the only argument is a number, and the shell must outlive this process
	watch := exec.Command(shell, "-c", `read -r _ || kill -KILL "$0"`, strconv.Itoa(pid))
	watch.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	lifeline, err := watch.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := watch.Start(); err != nil {
		return nil, err
	}
	return func() {
		_, _ = lifeline.Write([]byte("\n"))
		_ = watch.Wait()
	}, nil
}
