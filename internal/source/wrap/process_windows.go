package wrap

import (
	"cmp"
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// newCommand runs a batch file through cmd.exe, with quoting of its own.
func newCommand(command []string) *exec.Cmd {
	cmd := exec.Command(command[0], command[1:]...) //nolint:noctx,gosec // the user's own command, which only its client ends
	cmd.SysProcAttr = &syscall.SysProcAttr{HideWindow: true}
	// Go refuses a program that PATH finds in the current folder, but the client would have run it.
	if errors.Is(cmd.Err, exec.ErrDot) {
		cmd.Err = nil
	}
	if ext := strings.ToLower(filepath.Ext(cmd.Path)); cmd.Err == nil && (ext == ".cmd" || ext == ".bat") {
		cmd.SysProcAttr.CmdLine, cmd.Err = batchCommandLine(cmd.Path, command[1:])
		cmd.Path = cmp.Or(os.Getenv("ComSpec"), `C:\Windows\System32\cmd.exe`)
	}
	return cmd
}

// InheritedPipes returns nothing, since on Windows the server gets only the standard streams.
func InheritedPipes() []*os.File { return nil }

// start starts the server so that it ends when this process does, and calls started. Nothing needs to be released afterwards.
func start(command []string, theirs streams, dismissed *atomic.Bool, started func()) (cmd *exec.Cmd, release func(), err error) {
	cmd = newCommand(command)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = theirs.stdin, theirs.stdout, theirs.stderr
	// The console sends Ctrl-C to the server too, so this process only has to survive it.
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)
	go func() {
		<-interrupts
		dismissed.Store(true)
	}()
	joinJob()
	if err := cmd.Start(); err != nil {
		return nil, nil, err
	}
	started()
	return cmd, func() {}, nil
}

// joinJob puts this process into a job that its children inherit, and whose processes all end when this one does.
// It ignores errors, since the server must run even where policy forbids a job.
func joinJob() {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return
	}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | windows.JOB_OBJECT_LIMIT_BREAKAWAY_OK
	//nolint:gosec // the call takes the address and the size of a struct
	_, _ = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	_ = windows.AssignProcessToJobObject(job, windows.CurrentProcess())
}

// Mirror ends this process as the server ended.
func (e Exit) Mirror() { os.Exit(e.Code) }
