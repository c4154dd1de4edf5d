//go:build !linux

package wrap

import "os"

const pipeSize = 64 << 10

func newPipe() (read, write *os.File, err error) { return os.Pipe() }
