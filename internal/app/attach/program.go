package attach

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/natefinch/atomic"
)

// Program is a path to toolspan that will still work tomorrow.
type Program struct {
	Path string
	// source is the running program, if Path is to be a copy of it.
	source string
}

// FindProgram returns the running program or, if go run built it or it is in a temporary folder, a place in binDir.
func FindProgram(binDir string) (Program, error) {
	self, err := os.Executable()
	if err != nil {
		return Program{}, err
	}
	// A package manager's link outlasts the versioned folder that it points into.
	if linked, err := exec.LookPath(filepath.Base(self)); err == nil && filepath.IsAbs(linked) && sameFile(linked, self) {
		self = linked
	}
	// go run builds under go-build in the temporary folder, or in its cache under a name that ends in -d.
	if !strings.Contains(self, "go-build") && !strings.HasSuffix(filepath.Dir(self), "-d") && !strings.HasPrefix(self, os.TempDir()+string(filepath.Separator)) {
		return Program{Path: self}, nil
	}
	path, err := filepath.Abs(filepath.Join(binDir, "toolspan"+filepath.Ext(self)))
	if sameFile(path, self) {
		return Program{Path: path}, err
	}
	return Program{path, self}, err
}

func sameFile(a, b string) bool {
	first, _ := os.Stat(a)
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
	if err = os.MkdirAll(filepath.Dir(p.Path), 0o700); err == nil {
		err = atomic.WriteFile(p.Path, source)
	}
	if err != nil {
		return fmt.Errorf("copying toolspan to a lasting place: %w", err)
	}
	return os.Chmod(p.Path, 0o700) //nolint:gosec // it is a program
}
