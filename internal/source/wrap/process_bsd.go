//go:build unix && !linux

package wrap

import (
	"os/exec"
	"strconv"
	"syscall"
)

// startTied starts a server that dies with the shim, even by SIGKILL. These systems have no flag for that,
// so a shell waits on a pipe from the shim, and kills the server if the pipe closes with nothing in it.
func startTied(cmd *exec.Cmd) (untie func(), err error) {
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	watch := exec.Command("/bin/sh", "-c", `read -r _ || kill -KILL "$0"`, strconv.Itoa(cmd.Process.Pid)) //nolint:noctx,gosec // a number
	watch.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	lifeline, err := watch.StdinPipe()
	if err != nil || watch.Start() != nil {
		return func() {}, nil //nolint:nilerr // the server runs, and still ends when its input does
	}
	return func() {
		_, _ = lifeline.Write([]byte("\n"))
		_ = watch.Wait()
	}, nil
}
