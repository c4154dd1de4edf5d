// Package recorder takes jobs from the goroutines of wrap and proxy that carry traffic, runs them on a goroutine of its own,
// and gives the records that they make to a spool. Its callers never wait: when it falls behind, or cannot write,
// it drops, and records how much it dropped.
package recorder

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolspan/toolspan/internal/deliver/spool"
	"github.com/toolspan/toolspan/internal/source/emit"
)

// AnnounceAfter is how long a call runs before it is recorded as pending.
const AnnounceAfter = time.Second

const (
	// maxQueue bounds the bytes that waiting jobs hold on to.
	maxQueue = 64 << 20
	// jobOverhead is counted for each job on top of its size, so that many small jobs fill the queue too.
	jobOverhead = 256
	// maxPresizedJobs bounds the room that a new queue starts with, so that one burst does not keep its memory.
	maxPresizedJobs = 4096
	// gatherFor is how long a job waits for others, so that a call costs no wake-up and no write of its own.
	gatherFor = 100 * time.Millisecond
	// gatherBytes is the size of the queue at which that wait is cut short.
	gatherBytes = 2 << 20
	// Close lets the queued jobs run for closeTimeout. It then allows noticeTimeout to write what is done, and a count of the rest.
	closeTimeout  = 2 * time.Second
	noticeTimeout = time.Second
)

var (
	errBehind   = errors.New("recording fell behind the traffic")
	errPanicked = errors.New("a message could not be read")
	errHanging  = errors.New("the last records may be lost, since the disk did not take them in time")
)

// Owner gives a recorder its jobs. Its methods run on the recorder's goroutine, as the jobs do.
type Owner interface {
	// Tick runs after each round of jobs, and reports whether it wants to run again even if no job comes.
	Tick(now time.Time) (again bool)
	// Gap runs in the place of jobs that were dropped.
	Gap()
	// NameServer says, on the record of a drop, which server is observed.
	NameServer(event *emit.Event)
}

// Recorder runs jobs in order on one goroutine, and appends the records that they make to a spool.
// Do is safe for concurrent use. Only the jobs and the Owner may use the Batch and Drop.
type Recorder struct {
	*emit.Batch
	owner Owner
	dir   string
	// Both writers append to one spool. The one for notices of drops has a higher limit.
	records, notices *spool.Writer

	// mu guards the three fields below it.
	mu          sync.Mutex
	jobs        []job
	queuedBytes int
	// refused counts the jobs that found no room since the last one that did.
	refused int

	// wake says that there is a job, and hurry says that there are enough to start at once.
	wake, hurry chan struct{}
	// stop is closed by Close, and done by the goroutine when it has finished.
	stop, done chan struct{}
	// outOfTime means that Close can wait for no more jobs.
	outOfTime atomic.Bool

	// dropped counts what has been lost and not yet reported, and dropReason is the latest cause.
	dropped    int
	dropReason error
	lastNotice time.Time
}

// job is a function that waits to run. One that is not needed may be dropped.
type job struct {
	run    func()
	needed bool
}

// Start returns a running recorder that writes to the spool in dir. The caller must close it.
func Start(source emit.Source, dir string, owner Owner) *Recorder {
	r := &Recorder{
		Batch:   emit.NewBatch(source),
		owner:   owner,
		dir:     dir,
		records: spool.NewWriter(dir, maxSpool),
		notices: spool.NewWriter(dir, maxSpool+noticeRoom).UsingReserve(),
		wake:    make(chan struct{}, 1),
		hurry:   make(chan struct{}, 1),
		stop:    make(chan struct{}),
		done:    make(chan struct{}),
	}
	go r.run()
	return r
}

// Do queues a job that holds on to size bytes, and reports whether there was room. A job of size 0 always fits.
func (r *Recorder) Do(size int, run func()) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.jobs) == 0 {
		signal(r.wake)
	}
	if size > 0 && r.queuedBytes+size > maxQueue {
		r.refused++
		return false
	}
	r.queueGap()
	r.jobs = append(r.jobs, job{run: run, needed: size == 0})
	r.queuedBytes += size + jobOverhead
	if r.queuedBytes > gatherBytes {
		signal(r.hurry)
	}
	return true
}

// queueGap puts a job in the place of those that were refused, if any were. The caller holds mu.
func (r *Recorder) queueGap() {
	if refused := r.refused; refused > 0 {
		r.refused = 0
		r.jobs = append(r.jobs, job{run: func() { r.skip(refused) }, needed: true})
	}
}

// skip stands for jobs that will not run.
func (r *Recorder) skip(count int) {
	r.Drop(count, errBehind)
	r.owner.Gap()
}

// signal leaves a signal in a channel, unless one is waiting there already.
func signal(channel chan<- struct{}) {
	select {
	case channel <- struct{}{}:
	default:
	}
}

// Close finishes the queued jobs, but does not wait long for them or for a disk that hangs. It may be called only once.
// An error tells of a loss that could not be recorded in any way.
func (r *Recorder) Close() error {
	close(r.stop)
	giveUp := time.AfterFunc(closeTimeout, func() { r.outOfTime.Store(true) })
	defer giveUp.Stop()
	select {
	case <-r.done:
	case <-time.After(closeTimeout + noticeTimeout):
		return errHanging
	}
	if r.dropped > 0 && spool.NoteDrops(r.dir, r.dropped) != nil {
		return r.dropNotice()
	}
	return nil
}

func (r *Recorder) run() {
	defer close(r.done)
	defer r.records.Close()
	defer r.notices.Close()
	for again := false; ; {
		if !again {
			select {
			case <-r.wake:
			case <-r.stop:
			}
		}
		select {
		case <-time.After(gatherFor):
		case <-r.hurry:
		case <-r.stop:
			r.lastNotice = time.Time{} // this is the last chance to report drops, however recent the notice before
			r.round()
			return
		}
		again = r.round()
	}
}

// round runs the queued jobs and spools their records. It reports whether another round is needed even if no job comes.
func (r *Recorder) round() (again bool) {
	jobs, size := r.takeJobs()
	r.runAll(jobs)
	r.release(size)
	now := time.Now()
	r.guard(func() { again = r.owner.Tick(now) })
	if lost, err := r.flush(r.records); err != nil {
		r.Drop(lost, err)
	}
	r.reportDrops(now)
	return again || r.dropped > 0
}

func (r *Recorder) runAll(jobs []job) {
	skipping := false
	for _, next := range jobs {
		switch {
		case next.needed || !r.outOfTime.Load():
			r.guard(next.run)
		case skipping:
			r.Drop(1, errBehind)
		default:
			skipping = true
			r.guard(func() { r.skip(1) })
		}
	}
}

// takeJobs empties the queue. The jobs' size counts against its limit until it is released, since they still hold their bytes.
func (r *Recorder) takeJobs() (jobs []job, size int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.queueGap()
	jobs = r.jobs
	r.jobs = make([]job, 0, min(len(jobs), maxPresizedJobs))
	return jobs, r.queuedBytes
}

func (r *Recorder) release(size int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.queuedBytes -= size
}

// guard keeps a fault in recording from taking the watched server down with it.
func (r *Recorder) guard(run func()) {
	defer func() {
		if recover() != nil {
			r.Drop(1, errPanicked)
		}
	}()
	run()
}
