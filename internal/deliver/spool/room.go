package spool

import (
	"context"
	"errors"
	"time"

	"github.com/shirou/gopsutil/v4/disk"
)

const (
	// LeaveFree is how much of its disk a spool leaves free. The store needs room to take in what waits, or the spool could never shrink.
	LeaveFree = 128 << 20
	// smallBacklog may wait whatever is free. So one spool can always drain into the next, and a loss can still be reported.
	smallBacklog = 4 << 20

	// measurePatience is how long an Append waits for the backlog to be measured, which with many segments takes seconds.
	measurePatience = 200 * time.Millisecond
	// After a measuring that took longer, the next waits for restFactor times as long.
	restFactor = 10
)

var (
	// ErrFull means that the spool has reached its limit. Appending works again once the reader has caught up.
	ErrFull = errors.New("the spool is full")
	// ErrDiskFull means that the spool has stopped at LeaveFree. Appending works again once the reader has caught up, or there is room.
	ErrDiskFull = errors.New("the disk is nearly full")
)

// room decides whether a spool may grow. It is not safe for concurrent use.
type room struct {
	dir         string
	limit       int64
	usesReserve bool
	// measure and freeBytes ask the disk.
	measure   func(dir string) int64
	freeBytes func(dir string) (free uint64, known bool)

	// backlog is what was last measured, plus what this writer has added since.
	backlog int64
	// measuring, while it is not nil, will give a measurement that was too slow to wait for.
	measuring chan measurement
	restUntil time.Time
}

type measurement struct {
	backlog   int64
	restUntil time.Time
}

func newRoom(dir string, limit int64) room {
	return room{dir: dir, limit: limit, measure: Backlog, freeBytes: freeBytes}
}

func freeBytes(dir string) (free uint64, known bool) {
	usage, err := disk.UsageWithContext(context.Background(), dir)
	if err != nil || usage.Total == 0 { // Not every file system says how full it is.
		return 0, false
	}
	return usage.Free, true
}

// batchOn returns how much to deliver at once from dir. A batch is on the disk twice until it has been delivered,
// so on one that is nearly full it is less than a segment, and each segment is deleted as soon as can be.
func batchOn(dir string, usual int64, freeBytes func(string) (uint64, bool)) int64 {
	if free, known := freeBytes(dir); known && free < LeaveFree+2*uint64(usual) { //nolint:gosec // a size is never negative
		return min(usual, smallBacklog)
	}
	return usual
}

// check says why a record of some size may not be added. It measures first if told to, and always before it refuses.
func (r *room) check(size int, remeasure bool) error {
	select {
	case late := <-r.measuring:
		r.take(late)
	default:
	}
	if !remeasure && r.refusal(size) == nil {
		return nil
	}
	r.remeasure()
	return r.refusal(size)
}

func (r *room) refusal(size int) error {
	if r.backlog >= r.limit {
		return ErrFull
	}
	if r.backlog < smallBacklog || r.usesReserve {
		return nil
	}
	if free, known := r.freeBytes(r.dir); known && free < LeaveFree+uint64(size) { //nolint:gosec // a size is never negative
		return ErrDiskFull
	}
	return nil
}

// remeasure goes on with the old figure if the new one is slow to come, since a short-lived writer would lose its records waiting.
func (r *room) remeasure() {
	if r.measuring != nil || time.Now().Before(r.restUntil) {
		return
	}
	measuring := make(chan measurement, 1)
	go func() {
		began := time.Now()
		done := measurement{backlog: r.measure(r.dir)}
		if took := time.Since(began); took > measurePatience {
			done.restUntil = time.Now().Add(restFactor * took)
		}
		measuring <- done
	}()
	select {
	case done := <-measuring:
		r.take(done)
	case <-time.After(measurePatience):
		r.measuring = measuring
	}
}

func (r *room) take(done measurement) {
	r.backlog = done.backlog
	r.restUntil = done.restUntil
	r.measuring = nil
}
