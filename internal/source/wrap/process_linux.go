package wrap

import (
	"os"
	"os/exec"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// pipeSize is how much a pipe holds, and so how much a pump reads at once.
const pipeSize = 256 << 10

// newPipe returns a pipe that blocks, which wakes its reader sooner than Go's poller would.
func newPipe() (read, write *os.File, err error) {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return nil, nil, err
	}
	read = os.NewFile(uintptr(ends[0]), "pipe")
	write = os.NewFile(uintptr(ends[1]), "pipe")
	_, _ = unix.FcntlInt(read.Fd(), unix.F_SETPIPE_SZ, pipeSize) // the usual size works too
	return read, write, nil
}

// startTied starts a server that dies with this process, even by SIGKILL. The same goroutine must call untie.
func startTied(cmd *exec.Cmd, started func()) (untie func(), err error) {
	runtime.LockOSThread() // the kernel sends the signal when the thread that started the server ends
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := cmd.Start(); err != nil {
		runtime.UnlockOSThread()
		return nil, err
	}
	started()
	return runtime.UnlockOSThread, nil
}
