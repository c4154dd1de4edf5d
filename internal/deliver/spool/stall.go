package spool

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/toolspan/toolspan/internal/process/redact"
)

const (
	// StuckAfter is how long a record may wait, with no delivery getting through, before its spool counts as stuck.
	StuckAfter = 2 * time.Minute
	// failureFile says why the last delivery has failed. It is there until one succeeds.
	failureFile = "failure"
)

// Stall is a delivery that is stuck.
type Stall struct {
	Dir string
	// Waited is at least how long the oldest record has waited.
	Waited time.Duration
	// Failure is the last error, with its secrets masked. It is empty if a delivery hangs, or nobody has tried one.
	Failure string
}

// Length says how long the wait has been, as in "5 minutes".
func (s Stall) Length() string {
	var start time.Time
	return strings.TrimSpace(humanize.RelTime(start, start.Add(s.Waited), "", ""))
}

// Cause says why nothing gets through.
func (s Stall) Cause() string { return cmp.Or(s.Failure, "its destination does not answer") }

// Stalled reports whether the spool in dir is stuck. An old backlog that is being worked off is not.
func Stalled(dir string) (Stall, bool) {
	oldest, found := oldestWaiting(dir)
	if !found || time.Since(oldest) < StuckAfter {
		return Stall{}, false
	}
	stall := Stall{Dir: dir, Waited: time.Since(oldest)}
	if failure, err := os.ReadFile(filepath.Join(dir, failureFile)); err == nil {
		stall.Failure = string(failure)
		return stall, true
	}
	progress, err := os.Stat(readerLock(dir).Path())
	return stall, err != nil || time.Since(progress.ModTime()) >= StuckAfter
}

// Stalls returns the stalls of those spools that are stuck.
func Stalls(dirs []string) (stalls []Stall) {
	for _, dir := range dirs {
		if stall, stuck := Stalled(dir); stuck {
			stalls = append(stalls, stall)
		}
	}
	return stalls
}

// oldestWaiting returns when the first segment with undelivered records was last written.
func oldestWaiting(dir string) (written time.Time, found bool) {
	paths, _ := segments(dir)
	for _, path := range paths {
		if waiting := undelivered(path); waiting.size > waiting.offset {
			return waiting.file.ModTime(), true
		}
	}
	return time.Time{}, false
}

// noteProgress keeps the time of a delivery as that of the reader's lock file, which needs no free disk.
func noteProgress(dir string, now time.Time) {
	_ = os.Chtimes(readerLock(dir).Path(), now, now)
	clearFailure(dir)
}

// noteFailure tells other processes why a delivery has failed. Without the note they still see that it is stuck.
func noteFailure(dir string, failure error) {
	_ = os.WriteFile(filepath.Join(dir, failureFile), []byte(redact.Default().Message(failure.Error())), privateFile)
}

func clearFailure(dir string) { _ = os.Remove(filepath.Join(dir, failureFile)) }
