// Package recorder does the recording of wrap and proxy away from the traffic. Its callers never wait:
// when it falls behind, or cannot write, it drops, and records how much it dropped.
package recorder

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/toolspan/toolspan/internal/deliver"
	"github.com/toolspan/toolspan/internal/deliver/spool"
	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/source/emit"
)

const (
	// maxQueue bounds the bytes of messages that wait to be read.
	maxQueue = 64 << 20
	// maxSpool bounds what waits on disk, for all recorders together.
	maxSpool = 512 << 20
	// noticeRoom lets a full spool still take the news that it is full.
	noticeRoom  = 8 << 20
	noticeEvery = 10 * time.Second
	jobOverhead = 256
	// gather is how long work waits for more, so that a call costs no wake-up and no write of its own.
	gather       = 100 * time.Millisecond
	gatherBytes  = 2 << 20
	closeTimeout = 2 * time.Second
	// AnnounceAfter is how long a call runs before it is recorded as pending.
	AnnounceAfter = time.Second
)

// Owner gives a recorder its jobs. Its methods run on the recorder's goroutine, as the jobs do.
type Owner interface {
	// Tick runs after each round of jobs, and reports whether it wants to run again even if no job comes.
	Tick(now time.Time) (again bool)
	// Gap runs where jobs were dropped.
	Gap()
	// Server names what is observed, for the record of a drop.
	Server() string
}

// Recorder runs jobs in order on one goroutine, and appends the records that they make to a spool.
type Recorder struct {
	// Batch may be used only by jobs and by the Owner.
	*emit.Batch
	owner           Owner
	writer, notices *spool.Writer

	mu     sync.Mutex
	jobs   []func()
	queued int
	missed int // jobs since the last that was taken

	wake, hurry, stop, done chan struct{}

	dropped    int
	dropReason error
	lastNotice time.Time
}

// Start returns a running recorder that writes to the spool in dir.
func Start(source emit.Source, dir string, owner Owner) *Recorder {
	r := &Recorder{
		Batch: emit.NewBatch(source), owner: owner,
		writer: spool.NewWriter(dir, maxSpool), notices: spool.NewWriter(dir, maxSpool+noticeRoom),
		wake: make(chan struct{}, 1), hurry: make(chan struct{}, 1), stop: make(chan struct{}), done: make(chan struct{}),
	}
	go r.run()
	return r
}

// Do queues a job that holds on to size bytes, and reports whether there was room. A job of size 0 always fits.
func (r *Recorder) Do(size int, job func()) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if size > 0 && r.queued+size > maxQueue {
		r.missed++
		return false
	}
	if len(r.jobs) == 0 {
		signal(r.wake)
	}
	if missed := r.missed; missed > 0 {
		r.missed = 0
		r.jobs = append(r.jobs, func() {
			r.Drop(missed, errBehind)
			r.owner.Gap()
		})
	}
	r.jobs = append(r.jobs, job)
	if r.queued += size + jobOverhead; r.queued > gatherBytes {
		signal(r.hurry)
	}
	return true
}

var errBehind = errors.New("recording fell behind the traffic")

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// Drop counts what a job chose not to record.
func (r *Recorder) Drop(count int, reason error) { r.dropped, r.dropReason = r.dropped+count, reason }

// Close finishes the queued jobs, but does not wait long for a disk that hangs.
func (r *Recorder) Close() {
	close(r.stop)
	select {
	case <-r.done:
	case <-time.After(closeTimeout):
	}
}

func (r *Recorder) run() {
	defer close(r.done)
	defer r.writer.Close()
	defer r.notices.Close()
	for again := false; ; {
		if !again {
			select {
			case <-r.wake:
			case <-r.stop:
			}
		}
		select {
		case <-time.After(gather):
		case <-r.hurry:
		case <-r.stop:
			r.lastNotice = time.Time{}
			r.round()
			return
		}
		again = r.round()
	}
}

func (r *Recorder) round() (again bool) {
	r.mu.Lock()
	jobs, size := r.jobs, r.queued
	r.jobs = make([]func(), 0, min(len(jobs), 4096))
	r.mu.Unlock()
	for _, job := range jobs {
		r.guard(job)
	}
	r.mu.Lock()
	r.queued -= size
	r.mu.Unlock()
	now := time.Now()
	r.guard(func() { again = r.owner.Tick(now) })
	if count, err := r.flush(r.writer); err != nil {
		r.Drop(count, err)
	}
	r.notice(now)
	return again || r.dropped > 0
}

// guard keeps a fault in recording from taking the watched server down with it.
func (r *Recorder) guard(job func()) {
	defer func() {
		if recover() != nil {
			r.Drop(1, errors.New("a message could not be read"))
		}
	}()
	job()
}

// flush spools the batch. After an error it also returns how many records were lost.
func (r *Recorder) flush(to *spool.Writer) (lost int, err error) {
	if r.Len() == 0 {
		return 0, nil
	}
	traces, logs := r.Take()
	write := func(count int, encode func() ([]byte, error)) {
		if count == 0 {
			return
		}
		data, failure := encode()
		if failure == nil {
			failure = to.Append(data)
		}
		if failure != nil {
			lost, err = lost+count, failure
		}
	}
	write(traces.SpanCount(), func() ([]byte, error) { return deliver.EncodeTraces(traces) })
	write(logs.LogRecordCount(), func() ([]byte, error) { return deliver.EncodeLogs(logs) })
	return lost, err
}

func (r *Recorder) notice(now time.Time) {
	if r.dropped == 0 || now.Sub(r.lastNotice) < noticeEvery {
		return
	}
	r.lastNotice = now
	r.AddEvent(emit.Event{
		Type: mcpspan.EventDropped, Time: now, Server: r.owner.Server(), Severity: plog.SeverityNumberWarn,
		Text: fmt.Sprintf("%d records were dropped: %v", r.dropped, r.dropReason), Extra: map[string]any{mcpspan.Dropped: r.dropped},
	})
	if _, err := r.flush(r.notices); err == nil {
		r.dropped = 0
	}
}

// NewIDs returns a random trace id and span id.
//
//nolint:gosec // ids need to be distinct, not secret
func NewIDs() (traceID [16]byte, spanID [8]byte) {
	binary.BigEndian.PutUint64(traceID[:], rand.Uint64())
	binary.BigEndian.PutUint64(traceID[8:], rand.Uint64())
	binary.BigEndian.PutUint64(spanID[:], rand.Uint64()|1)
	return traceID, spanID
}
