package spool

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	// draftExt marks a segment that Scrub has not finished writing.
	draftExt = ".draft"
	// turnPatience is how long Pause waits for a delivery to end.
	turnPatience = 2 * time.Minute
)

// Sieve takes one segment's records, some of which may be damaged, and the time of its last append.
// It replaces each record with what may stay of it, or with nil. It must not change their bytes.
type Sieve func(ctx context.Context, records [][]byte, written time.Time) error

// Scrub leaves nothing in the files of a spool, or of its RejectedDir, but the undelivered records as a sieve has left them.
// Writers may go on meanwhile, and deliveries wait. If it is cut short nothing is lost, though records may be delivered twice.
func Scrub(ctx context.Context, dir string, sieve Sieve) error {
	if !exists(dir) {
		return nil
	}
	resume, err := Pause(ctx, dir)
	if err != nil {
		return err
	}
	defer resume()
	clearFailure(dir) // an error can quote a record
	waitingErr := scrubFolder(ctx, dir, sieve)
	rejectedErr := scrubFolder(ctx, filepath.Join(dir, RejectedDir), sieve)
	return errors.Join(waitingErr, rejectedErr)
}

// Pause waits for any delivery from the spool in dir to end, and lets no other begin until resume is called.
func Pause(ctx context.Context, dir string) (resume func(), err error) {
	waiting, cancel := context.WithTimeout(ctx, turnPatience)
	defer cancel()
	lock := readerLock(dir)
	if _, err := lock.TryLockContext(waiting, askEvery); err != nil {
		return nil, fmt.Errorf("waiting for the delivery from %s to pause: %w", dir, err)
	}
	return func() { _ = lock.Close() }, nil
}

// scrubFolder goes on after a failure, since a later segment may free the disk that an earlier one lacked.
func scrubFolder(ctx context.Context, dir string, sieve Sieve) error {
	drafts, _ := fs.Glob(os.DirFS(dir), "*"+draftExt) // the pattern is valid
	for _, draft := range drafts {
		if err := os.Remove(filepath.Join(dir, draft)); err != nil {
			return err
		}
	}
	paths, first := segments(dir)
	if errors.Is(first, fs.ErrNotExist) {
		return nil
	}
	for _, path := range paths {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := scrubSegment(ctx, path, sieve); err != nil && first == nil {
			first = fmt.Errorf("cleaning %s: %w", path, err)
		}
	}
	return first
}

func scrubSegment(ctx context.Context, path string, sieve Sieve) error {
	if notedDrops(path) > 0 {
		return nil
	}
	s, err := loadSegment(path)
	if err != nil {
		return err
	}
	var before [][]byte
	for _, p := range s.pieces {
		before = append(before, p.record)
	}
	after := slices.Clone(before)
	if err := sieve(ctx, after, s.written); err != nil {
		return err
	}
	if slices.EqualFunc(before, after, bytes.Equal) {
		return s.trim()
	}
	return s.replace(after)
}

// loadedSegment is a segment as Scrub has read it.
type loadedSegment struct {
	path    string
	written time.Time
	// The undelivered pieces lie from offset to end. After them there may be a torn record.
	pieces      []piece
	offset, end int64
	// finished means that the writer has gone.
	finished bool
}

func loadSegment(path string) (*loadedSegment, error) {
	opened, err := openSegment(path)
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	s := &loadedSegment{path: path, written: opened.file.ModTime(), offset: opened.offset, end: opened.offset, finished: opened.writer != atWork}
	for next, err := range opened.pieces(s.offset) {
		if err != nil {
			return nil, err
		}
		s.pieces = append(s.pieces, next)
		s.end += int64(next.size)
	}
	return s, nil
}

// trim removes what lies before and after the records. It needs no free disk.
func (s *loadedSegment) trim() error {
	if !s.finished {
		return wipeDelivered(s.path, s.offset)
	}
	if len(s.pieces) == 0 {
		return removeSegment(s.path)
	}
	if err := os.Truncate(s.path, s.end); err != nil {
		return err
	}
	if err := wipeDelivered(s.path, s.offset); err != nil {
		return err
	}
	return os.Chtimes(s.path, time.Time{}, s.written)
}

// replace puts other records in the places of the segment's.
func (s *loadedSegment) replace(records [][]byte) error {
	data := make([]byte, cursorSize)
	for i, p := range s.pieces {
		if !bytes.Equal(p.record, records[i]) {
			p = piece{record: records[i], damaged: p.damaged}
		}
		if len(p.record) > 0 {
			data = appendFrame(data, p)
		}
	}
	switch isEmpty := len(data) == cursorSize; {
	case s.finished && isEmpty:
		return removeSegment(s.path)
	case s.finished:
		return writeWhole(s.path, data, s.written)
	case !isEmpty:
		// The writer keeps its file, so the records move to one whose name sorts just before it.
		moved := fmt.Sprintf("%s-%020d%s", strings.TrimSuffix(s.path, segmentExt), time.Now().UnixNano(), segmentExt)
		if err := writeWhole(moved, data, s.written); err != nil {
			return err
		}
	}
	return wipeDelivered(s.path, s.end)
}

// writeWhole makes or replaces a segment in one step. Its draft has a name by which the next Scrub finds it after a crash.
func writeWhole(path string, data []byte, written time.Time) error {
	draft, err := os.OpenFile(path+draftExt, os.O_CREATE|os.O_EXCL|os.O_WRONLY, privateFile)
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	defer draft.Close()
	if _, err := draft.Write(data); err != nil {
		return err
	}
	if err := draft.Sync(); err != nil {
		return err
	}
	if err := draft.Close(); err != nil {
		return err
	}
	if err := os.Chtimes(draft.Name(), time.Time{}, written); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}

// wipeDelivered overwrites with zeros the records before an offset, and moves the cursor there.
func wipeDelivered(path string, offset int64) error {
	if offset == cursorSize {
		return nil
	}
	if err := saveCursor(path, offset); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	// Were the zeros to outlast a power cut and the cursor not, the segment would count as damaged.
	if err := file.Sync(); err != nil {
		return err
	}
	if _, err := file.WriteAt(make([]byte, offset-cursorSize), cursorSize); err != nil {
		return err
	}
	return file.Sync()
}
