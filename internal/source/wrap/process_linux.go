package wrap

import (
	"os"
	"os/exec"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

const pipeSize = 256 << 10

// newPipe returns a pipe that blocks, which wakes its reader sooner than Go's poller would.
func newPipe() (read, write *os.File, err error) {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return nil, nil, err
	}
	read, write = os.NewFile(uintptr(ends[0]), "pipe"), os.NewFile(uintptr(ends[1]), "pipe")
	_, _ = unix.FcntlInt(read.Fd(), unix.F_SETPIPE_SZ, pipeSize) // the usual size works too
	return read, write, nil
}

// startTied starts a server that dies with the shim, even by SIGKILL.
func startTied(cmd *exec.Cmd) (untie func(), err error) {
	runtime.LockOSThread() // the kernel ties it to this thread
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return runtime.UnlockOSThread, cmd.Start()
}
