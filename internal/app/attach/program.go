package attach

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/natefinch/atomic"
)

// Program is a lasting path to toolspan, fit to be written into a config.
type Program struct {
	Path string
	// source is the running program, if Path is to be a copy of it.
	source string
}

// FindProgram returns the running program or, if that is temporary, a place in binDir to which Install will copy it.
func FindProgram(binDir string) (Program, error) {
	self, err := os.Executable()
	if err != nil {
		return Program{}, err
	}
	// A package manager's link outlasts the versioned folder that it points into.
	if linked, err := exec.LookPath(filepath.Base(self)); err == nil && filepath.IsAbs(linked) && sameFile(linked, self) {
		self = linked
	}
	if !isTemporary(self) {
		return Program{Path: self}, nil
	}
	lasting, err := filepath.Abs(filepath.Join(binDir, "toolspan"+filepath.Ext(self)))
	if err != nil {
		return Program{}, err
	}
	if sameFile(lasting, self) {
		return Program{Path: lasting}, nil
	}
	return Program{Path: lasting, source: self}, nil
}

func isTemporary(program string) bool {
	// go run builds in a folder named go-build, or in its cache under a name that ends in -d.
	fromGoRun := strings.Contains(program, "go-build") || strings.HasSuffix(filepath.Dir(program), "-d")
	return fromGoRun || strings.HasPrefix(program, os.TempDir()+string(filepath.Separator))
}

func sameFile(a, b string) bool {
	first, err := os.Stat(a)
	if err != nil {
		return false
	}
	second, err := os.Stat(b)
	return err == nil && os.SameFile(first, second)
}

// Install makes the copy, if there is to be one.
func (p Program) Install() error {
	if p.source == "" {
		return nil
	}
	source, err := os.Open(p.source)
	if err != nil {
		return err
	}
	defer source.Close()
	const failed = "copying toolspan to a lasting place: %w"
	if err := os.MkdirAll(filepath.Dir(p.Path), 0o700); err != nil {
		return fmt.Errorf(failed, err)
	}
	if err := atomic.WriteFile(p.Path, source); err != nil {
		return fmt.Errorf(failed, err)
	}
	return os.Chmod(p.Path, 0o700) //nolint:gosec // A program must be executable.
}
