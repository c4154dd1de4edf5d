//go:build linux || darwin

package engine

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"time"

	"github.com/creack/pty"
	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"
)

const (
	// childEnv marks a process as the engine child, and holds the library's path.
	childEnv   = "TOOLSPAN_ENGINE_CHILD"
	portMarker = "toolspan-engine-port="
)

// A Collector built by ocb has a generated main, so init is the only place to become the child.
func init() {
	library := os.Getenv(childEnv)
	if library == "" || len(os.Args) != 3 {
		return
	}
	if err := runChild(library, os.Args[1], os.Args[2]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

// runChild serves until standard input, a pipe from the parent, ends.
func runChild(library, dir, port string) error {
	syscall.Umask(0o077)
	handle, err := purego.Dlopen(library, purego.RTLD_NOW|purego.RTLD_GLOBAL)
	if err != nil {
		return fmt.Errorf("cannot load %s: %w", library, err)
	}
	if _, err := purego.Dlsym(handle, "chdb_query_cmdline"); err != nil {
		return fmt.Errorf("%s is not chDB %s: %w", library, libraryVersion, err)
	}
	var setSignalHandlers func(enabled int32)
	var run func(argc int32, argv **byte) uintptr
	purego.RegisterLibFunc(&setSignalHandlers, handle, "chdb_set_signal_handlers_enabled")
	purego.RegisterLibFunc(&run, handle, "chdb_query_cmdline")

	parent, err := unix.Dup(0)
	if err != nil {
		return err
	}
	// Unless its input is a terminal, this build aborts on any client's error (ClickHouse bug 115666).
	keyboard, terminal, err := pty.Open()
	if err != nil {
		return fmt.Errorf("opening a pseudo-terminal: %w", err)
	}
	if err := unix.Dup2(int(terminal.Fd()), 0); err != nil {
		return err
	}
	// The engine listens for as long as its third statement waits on this pipe.
	held, release, err := os.Pipe()
	if err != nil {
		return err
	}
	go func() {
		_, _ = io.Copy(io.Discard, os.NewFile(uintptr(parent), "parent"))
		_ = release.Close()
		_ = keyboard.Close()
		time.Sleep(stopTimeout) // a parent that was killed cannot end a shutdown that hangs
		os.Exit(1)
	}()

	argv, err := syscall.SlicePtrFromStrings([]string{
		"clickhouse", "--interactive", "--history_file=/dev/null",
		"--config-file=" + filepath.Join(dir, configFile), "--path=" + filepath.Join(dir, dataDir),
		"--listen_host=127.0.0.1", "--tcp_port=" + port,
		fmt.Sprintf("--query=SYSTEM START LISTEN TCP;"+
			" SELECT '%s' || toString(getServerPort('tcp_port')) INTO OUTFILE '/dev/stdout' APPEND FORMAT LineAsString;"+
			" SELECT count() FROM file('/dev/fd/%d', 'LineAsString', 'l String');"+
			" SYSTEM STOP LISTEN TCP", portMarker, held.Fd()),
	})
	if err != nil {
		return err
	}
	// During init, this goroutine keeps to the thread from which all the engine's others will start.
	if err := confine(dir); err != nil {
		return fmt.Errorf("confining ClickHouse to its own files: %w", err)
	}
	setSignalHandlers(0)
	run(int32(len(argv)-1), &argv[0]) //nolint:gosec // eight arguments
	runtime.KeepAlive([]any{argv, held, terminal})
	return nil
}
