// Command bundle takes a folder DIR, and copies the engine's library for this platform into DIR/OS_ARCH for a release archive.
package main

import (
	"context"
	"log"
	"os"
	"path/filepath"
	"runtime"

	"github.com/natefinch/atomic"

	"github.com/toolspan/toolspan/internal/storage/engine"
)

func main() {
	if err := bundle(filepath.Join(os.Args[1], runtime.GOOS+"_"+runtime.GOARCH)); err != nil {
		log.Fatal(err)
	}
}

func bundle(dir string) error {
	path, err := engine.Library(context.Background(), os.Stderr)
	if err != nil {
		return err
	}
	library, err := os.Open(path)
	if err != nil {
		return err
	}
	defer library.Close()
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return err
	}
	copied := filepath.Join(dir, filepath.Base(path))
	if err := atomic.WriteFile(copied, library); err != nil {
		return err
	}
	return os.Chmod(copied, 0o644) //nolint:gosec // Whoever runs the program must be able to read it.
}
