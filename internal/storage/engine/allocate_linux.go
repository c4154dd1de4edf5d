package engine

import (
	"os"

	"golang.org/x/sys/unix"
)

// allocate gives a file room up to a length, without writing to it.
func allocate(file *os.File, length int64) error {
	return unix.Fallocate(int(file.Fd()), 0, 0, length)
}
