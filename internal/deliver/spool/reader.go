package spool

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/gofrs/flock"

	"github.com/toolspan/toolspan/internal/base/clock"
)

const (
	// usualBatch stays well under the 32 MiB that another collector takes in one request.
	usualBatch   = 16 << 20
	pollEvery    = 200 * time.Millisecond
	longestPause = 700 * time.Millisecond
	// RejectedDir is the folder, inside a spool, of what could never be delivered. It is a spool too.
	RejectedDir = "rejected"
	maxRejected = 256 << 20
)

// Reader delivers a spool's records at least once, each writer's in order.
type Reader struct {
	Dir string
	// Deliver passes records on. It is called again after an error, unless Invalid says that the data is at fault.
	Deliver func(ctx context.Context, records [][]byte) error
	// Invalid reports whether an error from Deliver would come back on every try.
	Invalid func(error) bool
	// BatchBytes is about the most that is delivered at once. The default is 16 MiB.
	BatchBytes int64
	// Peek leaves the records in the spool, for another reader to deliver.
	Peek bool
	// Wake, if set, tells of new records, so that they need not be polled for.
	Wake <-chan struct{}
	// OnRetry learns of each failure that will be tried again.
	OnRetry func(error)
	// OnReject learns of each record or damaged segment that was moved to RejectedDir.
	OnReject func(error)

	peeked map[string]int64
}

// Run delivers records as they come, until ctx ends.
func (r *Reader) Run(ctx context.Context) {
	retry := backoff.NewExponentialBackOff()
	retry.InitialInterval, retry.MaxInterval = pollEvery, 5*time.Second
	for {
		wait, wake, began := pollEvery, r.Wake, time.Now()
		if err := r.Drain(ctx); err != nil && ctx.Err() == nil {
			r.OnRetry(err)
			wait, wake = retry.NextBackOff(), nil
		} else {
			// Much of a delivery's cost is fixed, so a busy spool waits for larger batches.
			wait = min(max(wait, 3*time.Since(began)), longestPause)
			retry.Reset()
		}
		// The pause lets records gather, so that many small requests make one insert.
		if !clock.Pause(ctx, wait) {
			return
		}
		if wake != nil {
			select {
			case <-ctx.Done():
			case <-wake:
			case <-time.After(segmentAge / 4): // to delete the segment that the writer has left
			}
		}
	}
}

// Drain delivers what the spool holds now, up to the first failure.
// It does nothing while another reader is at work on the same spool.
func (r *Reader) Drain(ctx context.Context) error {
	if paths, err := segments(r.Dir); len(paths) == 0 {
		if errors.Is(err, os.ErrNotExist) {
			return nil
		}
		return err
	}
	lock := flock.New(filepath.Join(r.Dir, "reader"+lockExt))
	if mine, err := lock.TryLock(); !mine {
		return err
	}
	defer lock.Close()
	paths, err := segments(r.Dir)
	for len(paths) > 0 && err == nil {
		paths, err = r.deliverBatch(ctx, paths)
	}
	return err
}

// progress is how far one batch has read a segment.
type progress struct {
	path     string
	from, to int64
	more     bool // the batch filled up first
	finished bool // the writer has left, and nothing whole remains
	damaged  bool
}

// deliverBatch delivers one batch from the first of paths, and returns the paths that are left.
func (r *Reader) deliverBatch(ctx context.Context, paths []string) ([]string, error) {
	var records [][]byte
	var read []progress
	for room := cmp.Or(r.BatchBytes, usualBatch); room > 0 && len(paths) > 0; {
		p, err := readSegment(paths[0], r.peeked[paths[0]], room, &records)
		if err != nil {
			return nil, err
		}
		read = append(read, p)
		room -= p.to - p.from
		if !p.more {
			paths = paths[1:]
		}
	}
	if err := r.deliver(ctx, records); err != nil {
		return nil, err
	}
	for _, p := range read {
		if err := r.release(p); err != nil {
			return nil, err
		}
	}
	return paths, nil
}

func readSegment(path string, from, room int64, records *[][]byte) (progress, error) {
	p := progress{path: path}
	// Asked before the size is read, or a last append could slip in between.
	lock := flock.New(path + lockExt)
	left, err := lock.TryLock()
	if err != nil {
		return p, err
	}
	_ = lock.Unlock()
	file, err := os.Open(path)
	if err != nil {
		return p, err
	}
	defer file.Close()
	offset, size, err := bounds(file)
	if err != nil {
		return p, err
	}
	offset = max(offset, from)
	p.from, p.to = offset, offset
	data := bufio.NewReader(io.NewSectionReader(file, offset, size-offset))
	for p.to < size {
		if p.to-p.from >= room {
			p.more = true
			return p, nil
		}
		record, err := readRecord(data, size-p.to)
		if errors.Is(err, errTorn) || errors.Is(err, errDamaged) {
			p.damaged = errors.Is(err, errDamaged) // a torn record was never acknowledged
			break
		}
		if err != nil {
			return p, err
		}
		*records = append(*records, record)
		p.to += frameSize + int64(len(record))
	}
	p.finished = left
	return p, nil
}

// deliver halves an invalid batch until it has found the records at fault, so that their neighbours arrive.
func (r *Reader) deliver(ctx context.Context, records [][]byte) error {
	if len(records) == 0 {
		return nil
	}
	err := r.Deliver(ctx, records)
	if err == nil || !r.Invalid(err) {
		return err
	}
	if half := len(records) / 2; half > 0 {
		if err := r.deliver(ctx, records[:half]); err != nil {
			return err
		}
		return r.deliver(ctx, records[half:])
	}
	aside := NewWriter(filepath.Join(r.Dir, RejectedDir), maxRejected)
	defer aside.Close()
	r.OnReject(errors.Join(err, aside.Append(records[0])))
	return nil
}

func (r *Reader) release(p progress) error {
	if r.Peek {
		if r.peeked == nil {
			r.peeked = map[string]int64{}
		}
		r.peeked[p.path] = p.to
		return nil
	}
	if p.to > p.from {
		if err := saveCursor(p.path, p.to); err != nil && !p.finished {
			return err
		}
	}
	if !p.finished {
		return nil
	}
	_ = os.Remove(p.path + lockExt)
	if !p.damaged {
		return os.Remove(p.path)
	}
	r.OnReject(errDamaged)
	aside := filepath.Join(r.Dir, RejectedDir)
	return errors.Join(os.MkdirAll(aside, 0o700), os.Rename(p.path, filepath.Join(aside, filepath.Base(p.path))))
}
