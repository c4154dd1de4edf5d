package wrap

import (
	"cmp"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

func newCommand(command []string) *exec.Cmd {
	cmd := exec.Command(command[0], command[1:]...) //nolint:noctx,gosec // the user's own command, which only its client ends
	cmd.SysProcAttr = &syscall.SysProcAttr{HideWindow: true}
	if ext := strings.ToLower(filepath.Ext(cmd.Path)); cmd.Err == nil && (ext == ".cmd" || ext == ".bat") {
		cmd.SysProcAttr.CmdLine, cmd.Err = batchCommandLine(cmd.Path, command[1:])
		cmd.Path = cmp.Or(os.Getenv("ComSpec"), `C:\Windows\System32\cmd.exe`)
	}
	return cmd
}

// start starts the server inside a job, all of whose processes end when the shim does.
func start(cmd *exec.Cmd) (release func(), err error) {
	// The console sends Ctrl-C to the server too.
	signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	if job, err := windows.CreateJobObject(nil, nil); err == nil {
		var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
		limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | windows.JOB_OBJECT_LIMIT_BREAKAWAY_OK
		// Where policy forbids a job, the server must run all the same.
		_, _ = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits))) //nolint:gosec // the call's own form
		_ = windows.AssignProcessToJobObject(job, windows.CurrentProcess())
	}
	return func() {}, cmd.Start()
}

// Mirror ends this process as the server ended.
func (e Exit) Mirror() { os.Exit(e.Code) }
