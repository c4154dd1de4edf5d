package otlpclient

import (
	"os/exec"
	"syscall"
)

// isolate keeps a command from opening a window.
func isolate(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{HideWindow: true} }
