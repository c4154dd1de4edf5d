package engine

import (
	"os"
	"path/filepath"
	"unsafe"

	"golang.org/x/sys/unix"
)

// These are the rights that Landlock is asked to restrict. Once it restricts any, it forbids moving a file
// between folders unless that is granted too, and ClickHouse does that with its parts.
const (
	readFiles = unix.LANDLOCK_ACCESS_FS_READ_FILE
	moveFiles = unix.LANDLOCK_ACCESS_FS_REFER
)

var systemPaths = []string{"/proc", "/sys", "/dev/null", "/dev/urandom", "/etc", "/usr", "/lib", "/lib64", "/nix/store"}

// confine lets this thread, and all that it starts, read only the engine's own files and the system's.
// It is a second line of defence, behind the grants and the switched-off functions of embedded.OutwardFunctions.
// A kernel without Landlock's second version (Linux 5.19) does without it.
func confine(dir string) error {
	rules, supported := newRuleset(readFiles | moveFiles)
	if !supported {
		return nil
	}
	defer unix.Close(int(rules))
	for _, path := range []string{filepath.Join(dir, dataDir), BackupDir(dir)} {
		// A rule can name only what exists.
		if err := os.MkdirAll(path, 0o700); err != nil {
			return err
		}
		rules.allow(path, readFiles|moveFiles)
	}
	for _, name := range []string{configFile, usersFile, "conf.d", "users.d"} {
		rules.allow(filepath.Join(dir, name), readFiles)
	}
	for _, path := range systemPaths {
		rules.allow(path, readFiles)
	}
	return rules.enforce()
}

// ruleset is the file descriptor of a set of Landlock rules.
type ruleset uintptr

// newRuleset returns rules that deny some rights everywhere.
//
//nolint:gosec // The system call takes a pointer to its own struct.
func newRuleset(denied uint64) (rules ruleset, supported bool) {
	attr := unix.LandlockRulesetAttr{Handled_access_fs: denied}
	fd, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	return ruleset(fd), errno == 0
}

// allow grants rights on a path and all below it. It skips a path that this system lacks.
//
//nolint:gosec // The system call takes a pointer to its own struct, and a descriptor fits in 32 bits.
func (r ruleset) allow(path string, rights uint64) {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	defer unix.Close(fd)
	rule := unix.LandlockPathBeneathAttr{Allowed_access: rights, Parent_fd: int32(fd)}
	_, _, _ = unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, uintptr(r), unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0)
}

// enforce holds this thread to the rules for good.
func (r ruleset) enforce() error {
	// Landlock requires this of a process without privileges.
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, uintptr(r), 0, 0); errno != 0 {
		return errno
	}
	return nil
}
