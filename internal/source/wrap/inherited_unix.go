//go:build unix

package wrap

import (
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// InheritedPipes returns the pipes and sockets, beyond the standard streams, that this process was given for its server.
// Call it before anything else opens one. Files are left out, since closing one can release a lock.
func InheritedPipes() []*os.File {
	folder, err := os.Open("/dev/fd")
	if err != nil {
		return nil // they stay open, and the server still gets them
	}
	defer folder.Close()
	names, _ := folder.Readdirnames(0) // part of the list is of use too
	var pipes []*os.File
	for _, name := range names {
		descriptor, err := strconv.Atoi(name)
		if err == nil && descriptor > unix.Stderr && isInheritedPipe(descriptor) {
			pipes = append(pipes, os.NewFile(uintptr(descriptor), "inherited"))
		}
	}
	return pipes
}

func isInheritedPipe(descriptor int) bool {
	// Go marks all that it opens to be closed at an exec.
	flags, err := unix.FcntlInt(uintptr(descriptor), unix.F_GETFD, 0)
	if err != nil || flags&unix.FD_CLOEXEC != 0 {
		return false
	}
	var status unix.Stat_t
	if err := unix.Fstat(descriptor, &status); err != nil {
		return false
	}
	kind := status.Mode & unix.S_IFMT
	return kind == unix.S_IFIFO || kind == unix.S_IFSOCK
}
