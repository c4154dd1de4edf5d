package spool

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"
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
	// ErrRecordSize means that a record is empty or larger than maxRecord.
	ErrRecordSize = errors.New("a record must hold between 1 byte and 256 MiB")

	errDeleted = errors.New("the segment has been deleted or replaced")
)

// Writer appends to a spool. It is safe for concurrent use.
type Writer struct {
	dir string

	mu       sync.Mutex
	room     room
	file     *os.File
	identity fs.FileInfo // This is what file was when it was made.
	lock     *flock.Flock
	expiry   *time.Timer
	written  int64 // This is the size of file.
	buffer   []byte
}

// NewWriter returns a writer that refuses records while dir holds limit bytes or more, or its disk is nearly full.
// It touches the disk only from the first Append on.
func NewWriter(dir string, limit int64) *Writer {
	return &Writer{dir: dir, room: newRoom(dir, limit)}
}

// UsingReserve lets a new writer go on when the disk is nearly full, and returns it. It is for the few bytes that report a loss.
func (w *Writer) UsingReserve() *Writer {
	w.room.usesReserve = true
	return w
}

// Append adds a copy of one record, which holds so many spans or log records. That count is reported if the disk damages it.
// After an error nothing of it will be delivered, and a later call may succeed.
func (w *Writer) Append(record []byte, items int) error {
	if len(record) == 0 || len(record) > maxRecord {
		return ErrRecordSize
	}
	return w.add(piece{record: record, items: uint32(items)}) //nolint:gosec // an item takes at least a byte
}

func (w *Writer) add(p piece) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := w.room.check(len(p.record), w.file == nil); err != nil {
		w.leaveSegment() // The reader may then delete it.
		return err
	}
	err := w.write(p)
	if errors.Is(err, errDeleted) {
		err = w.write(p)
	}
	if err != nil {
		return fmt.Errorf("appending to the spool: %w", err)
	}
	return nil
}

func (w *Writer) write(p piece) error {
	w.buffer = w.buffer[:0]
	if w.file == nil {
		if err := w.startSegment(); err != nil {
			return err
		}
		w.buffer = append(w.buffer, make([]byte, cursorSize)...)
	}
	w.buffer = appendFrame(w.buffer, p)
	if _, err := w.file.Write(w.buffer); err != nil {
		path := w.file.Name()
		w.abandonSegment()
		if w.written == 0 {
			_ = removeSegment(path) // A full disk would otherwise gather one for each try.
		}
		return err
	}
	if w.isDetached() {
		w.leaveSegment()
		return errDeleted
	}
	w.written += int64(len(w.buffer))
	w.room.backlog += int64(len(w.buffer))
	if w.written >= segmentSize {
		w.leaveSegment()
	}
	return nil
}

// isDetached reports whether the segment's path no longer leads to the open file. That can still be written to, and nobody reads it.
func (w *Writer) isDetached() bool {
	atPath, err := os.Stat(w.file.Name())
	if err != nil {
		return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
	}
	return !os.SameFile(atPath, w.identity)
}

// Close lets go of the current segment. A later Append starts another.
func (w *Writer) Close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.leaveSegment()
}

// newName begins a segment's name. The time puts the names in order, and the random part keeps two writers apart.
func newName() string { return fmt.Sprintf("%020d-%.8s", time.Now().UnixNano(), rand.Text()) }

func (w *Writer) startSegment() error {
	if err := os.MkdirAll(w.dir, privateDir); err != nil {
		return err
	}
	path := filepath.Join(w.dir, newName()+format2Ext)
	// Locking comes first, so that the reader never finds a live segment unlocked.
	lock := flock.New(path + lockExt)
	if err := lock.Lock(); err != nil {
		return err
	}
	file, identity, err := createFile(path)
	if err != nil {
		unlockErr := lock.Unlock()
		removeErr := os.Remove(lock.Path())
		return errors.Join(err, unlockErr, removeErr)
	}
	w.file = file
	w.identity = identity
	w.lock = lock
	w.written = 0
	w.expiry = time.AfterFunc(segmentAge, w.Close)
	return nil
}

func createFile(path string) (*os.File, fs.FileInfo, error) {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, privateFile)
	if err != nil {
		return nil, nil, err
	}
	identity, err := file.Stat()
	if err != nil {
		_ = file.Close()
		return nil, nil, err
	}
	return file, identity, nil
}

func (w *Writer) leaveSegment() {
	if w.file == nil {
		return
	}
	w.abandonSegment()
	_ = os.Remove(w.lock.Path())
}

// abandonSegment leaves the lock file behind, as a writer that is killed does. The reader then expects a torn last record.
func (w *Writer) abandonSegment() {
	w.expiry.Stop()
	_ = w.file.Close()
	_ = w.lock.Unlock()
	w.file, w.buffer = nil, nil
}
