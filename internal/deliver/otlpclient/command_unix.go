//go:build unix

package otlpclient

import (
	"os/exec"
	"syscall"
)

// isolate gives a command a session of its own. It then has no terminal to ask on, as at login, and its children end with it.
func isolate(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}
