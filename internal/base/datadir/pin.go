package datadir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
)

// Pin remembers which file or folder is at a path. A process can go on writing to one that has been deleted, and would not know.
type Pin struct {
	// Keeping it open stops a new file from being given its identity.
	file *os.File
	info fs.FileInfo
}

// NewPin pins what is at a path. The caller closes it.
func NewPin(path string) (*Pin, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	return &Pin{file: file, info: info}, nil
}

// Check returns an error if the path now leads to nothing, or to something else. It is safe for concurrent use.
func (p *Pin) Check() error {
	now, err := os.Stat(p.file.Name())
	if errors.Is(err, fs.ErrNotExist) || (err == nil && !os.SameFile(p.info, now)) {
		return fmt.Errorf("%s has been deleted or moved", p.file.Name())
	}
	return nil
}

// Close lets go of the file.
func (p *Pin) Close() { _ = p.file.Close() }
