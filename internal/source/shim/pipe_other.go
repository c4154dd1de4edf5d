//go:build !linux

package shim

import "os"

const pipeSize = 64 << 10

func newPipe() (read, write *os.File, err error) { return os.Pipe() }
