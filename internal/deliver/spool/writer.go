package spool

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"
)

const (
	// maxRecord is the largest record that Append takes.
	maxRecord = 256 << 20
	// A writer leaves its segment at this size or age, since the reader can delete a segment only after that.
	segmentSize = 16 << 20
	segmentAge  = time.Minute
)

var (
	// ErrFull means that the spool has reached its limit. Appending works again once the reader has caught up.
	ErrFull = errors.New("the spool is full")
	// ErrRecordSize means that a record is empty or larger than maxRecord.
	ErrRecordSize = errors.New("a record must hold between 1 byte and 256 MiB")
)

// Writer appends to a spool. It is safe for concurrent use.
type Writer struct {
	dir   string
	limit int64

	mu      sync.Mutex
	file    *os.File
	lock    *flock.Flock
	expiry  *time.Timer
	written int64 // This is the size of file.
	backlog int64 // This is dir's backlog when last measured, plus what this writer has added since.
	buffer  []byte
}

// NewWriter returns a writer that refuses records while dir holds limit bytes or more.
// It touches the disk only from the first Append on.
func NewWriter(dir string, limit int64) *Writer {
	return &Writer{dir: dir, limit: limit}
}

// Append adds a copy of one record. After an error nothing of it will be delivered, and a later call may succeed.
func (w *Writer) Append(record []byte) error {
	if len(record) == 0 || len(record) > maxRecord {
		return ErrRecordSize
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.file == nil || w.backlog >= w.limit {
		w.backlog = Backlog(w.dir)
	}
	if w.backlog >= w.limit {
		return ErrFull
	}
	w.buffer = w.buffer[:0]
	if w.file == nil {
		if err := w.openSegment(); err != nil {
			return fmt.Errorf("starting a spool segment: %w", err)
		}
		w.buffer = append(w.buffer, make([]byte, cursorSize)...)
	}
	w.buffer = appendFrame(w.buffer, record)
	n, err := w.file.Write(w.buffer)
	w.written += int64(n)
	w.backlog += int64(n)
	// The reader takes a torn record for the end of its segment, so nothing may follow one.
	if err != nil || w.written >= segmentSize {
		w.leaveSegment()
	}
	if err != nil {
		return fmt.Errorf("appending to the spool: %w", err)
	}
	return nil
}

// Close lets go of the current segment. A later Append starts another.
func (w *Writer) Close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.leaveSegment()
}

func (w *Writer) openSegment() error {
	if err := os.MkdirAll(w.dir, privateDir); err != nil {
		return err
	}
	// The time puts the names in order, and the random part keeps two writers apart.
	path := filepath.Join(w.dir, fmt.Sprintf("%020d-%.8s%s", time.Now().UnixNano(), rand.Text(), segmentExt))
	// Locking comes first, so that the reader never finds a live segment unlocked.
	lock := flock.New(path + lockExt)
	if err := lock.Lock(); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, privateFile)
	if err != nil {
		unlockErr := lock.Unlock()
		removeErr := os.Remove(lock.Path())
		return errors.Join(err, unlockErr, removeErr)
	}
	w.file = file
	w.lock = lock
	w.written = 0
	w.expiry = time.AfterFunc(segmentAge, w.Close)
	return nil
}

func (w *Writer) leaveSegment() {
	if w.file == nil {
		return
	}
	w.expiry.Stop()
	_ = w.file.Close()
	_ = w.lock.Unlock()
	_ = os.Remove(w.lock.Path())
	w.file, w.buffer = nil, nil
}
