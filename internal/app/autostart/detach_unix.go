//go:build unix

package autostart

import "syscall"

// detached puts a process in a session of its own, so that closing the terminal does not end it.
func detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
