package cli

import (
	"archive/zip"
	"compress/flate"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/natefinch/atomic"
	"github.com/spf13/cobra"

	"github.com/toolspan/toolspan/internal/storage/engine"
)

// withBackupFile gives a command a path in the one folder that the engine may use for backups.
func (a *app) withBackupFile(run func(ctx context.Context, db *database, staged, file string) error) func(*cobra.Command, []string) error {
	return a.withDatabase(func(ctx context.Context, _ *cobra.Command, db *database, args []string) error {
		if db.engine == nil {
			return errors.New("an external ClickHouse is backed up with its own BACKUP and RESTORE statements")
		}
		dir, err := filepath.Abs(engine.BackupDir(db.engineDir))
		if err == nil {
			err = os.MkdirAll(dir, 0o700)
		}
		if err != nil {
			return err
		}
		staged := filepath.Join(dir, fmt.Sprint(time.Now().UnixNano()))
		defer os.RemoveAll(staged)
		return run(ctx, db, staged, args[0])
	})
}

func zipFolder(dir, file string) error {
	from, to := io.Pipe()
	defer from.Close()
	go func() {
		archive := zip.NewWriter(to)
		// The tables are compressed already.
		archive.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) { return flate.NewWriter(w, flate.NoCompression) })
		to.CloseWithError(errors.Join(archive.AddFS(os.DirFS(dir)), archive.Close()))
	}()
	return atomic.WriteFile(file, from)
}

func unzip(file, dir string) error {
	archive, err := zip.OpenReader(file)
	if err != nil {
		return err
	}
	defer archive.Close()
	return os.CopyFS(dir, archive)
}
