//go:build !linux

package wrap

import "os"

// pipeSize is how much a pump reads at once.
const pipeSize = 64 << 10

func newPipe() (read, write *os.File, err error) { return os.Pipe() }
