// Package spool is a queue on disk: it takes records from any number of processes, and gives them to one reader.
// A record outlives a crash from the moment Append returns until its delivery has succeeded.
//
// Each writer appends to a segment file of its own, and holds a lock file beside it, which it deletes when it moves on.
// A segment is a cursor, which says how much has been delivered, and then records, each in a frame.
package spool

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
)

const (
	segmentExt = ".seg"
	// format2Ext ends the name of a segment whose frames all have stamps, and whose cursor has a checksum.
	format2Ext = ".2" + segmentExt
	lockExt    = ".lock"

	privateDir  = 0o700
	privateFile = 0o600
)

// segments returns the paths of dir's segments, oldest first.
func segments(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	var paths []string
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), segmentExt) {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths, err
}

func isFormat2(path string) bool { return strings.HasSuffix(path, format2Ext) }

// writerState is what has become of a segment's writer.
type writerState int

const (
	// atWork means that it may append more.
	atWork writerState = iota
	// left means that it closed the segment after a whole record.
	left
	// killed means that it may have ended in the middle of an Append.
	killed
)

func stateOfWriter(path string) (writerState, error) {
	lock := flock.New(path+lockExt, flock.SetFlag(os.O_RDONLY))
	free, err := lock.TryRLock()
	if errors.Is(err, fs.ErrNotExist) {
		return left, nil
	}
	if err != nil || !free {
		return atWork, err
	}
	_ = lock.Unlock()
	return killed, nil
}

// segment is a segment that is open for reading.
type segment struct {
	*os.File
	writer writerState
	extent
}

// openSegment opens a segment, which the caller must close.
func openSegment(path string) (*segment, error) {
	// This is asked before the size is read, or a last append could slip in between and be deleted unread.
	writer, err := stateOfWriter(path)
	if err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	undelivered, err := readExtent(file)
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	return &segment{File: file, writer: writer, extent: undelivered}, nil
}

// removeSegment deletes the lock file last, since it tells a torn record from a damaged one.
func removeSegment(path string) error {
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	_ = os.Remove(path + lockExt)
	return nil
}
