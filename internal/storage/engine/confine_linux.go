package engine

import (
	"os"
	"path/filepath"
	"unsafe"

	"golang.org/x/sys/unix"
)

// confine lets this thread, and all that it starts, read only the engine's own files and the system's.
// It is a second line of defence, behind the grants and the switched-off functions of embedded.OutwardFunctions.
// A kernel without Landlock's second version (Linux 5.19) does without it.
func confine(dir string) error {
	const read, move = unix.LANDLOCK_ACCESS_FS_READ_FILE, unix.LANDLOCK_ACCESS_FS_REFER
	handled := unix.LandlockRulesetAttr{Handled_access_fs: read | move}
	rules, _, unsupported := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&handled)), unsafe.Sizeof(handled), 0) //nolint:gosec // the system call's own layout
	if unsupported != 0 {
		return nil
	}
	defer unix.Close(int(rules))
	allowed := map[string]uint64{filepath.Join(dir, dataDir): read | move, BackupDir(dir): read | move}
	for path := range allowed {
		if err := os.MkdirAll(path, 0o700); err != nil {
			return err
		}
	}
	for _, path := range []string{
		filepath.Join(dir, configFile), filepath.Join(dir, usersFile), filepath.Join(dir, "conf.d"),
		"/proc", "/sys", "/dev/null", "/dev/urandom", "/etc", "/usr", "/lib", "/lib64", "/nix/store",
	} {
		allowed[path] = read
	}
	for path, access := range allowed {
		if fd, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0); err == nil { // not every system has them all
			rule := unix.LandlockPathBeneathAttr{Allowed_access: access, Parent_fd: int32(fd)}                                                   //nolint:gosec // a descriptor
			_, _, _ = unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, rules, unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0) //nolint:gosec // as above
			_ = unix.Close(fd)
		}
	}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	if _, _, failure := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, rules, 0, 0); failure != 0 {
		return failure
	}
	return nil
}
