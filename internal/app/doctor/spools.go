package doctor

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/dustin/go-humanize"

	"github.com/toolspan/toolspan/internal/collector/distribution"
	"github.com/toolspan/toolspan/internal/deliver/otlpclient"
	"github.com/toolspan/toolspan/internal/deliver/spool"
)

func (d Doctor) checkSpools(plan *distribution.Plan) {
	for _, root := range slices.Concat([]string{d.Dir.Inbox(), d.Dir.Spool()}, plan.Inboxes, plan.Spools) {
		d.checkSpoolsUnder(root, d.Serving)
	}
	// An outbox is sent from only while its wrap or proxy runs.
	d.checkSpoolsUnder(d.Dir.Outbox(), false)
}

// checkSpoolsUnder looks at every spool in or below a folder. It is told whether something should be delivering from them now.
func (d Doctor) checkSpoolsUnder(root string, attended bool) {
	var waiting int64
	dirs := spool.Under(root)
	d.checkWritable(dirs)
	for _, dir := range dirs {
		waiting += d.checkSpool(dir, attended)
	}
	if waiting > 0 {
		d.sayf(Note, "backlog", "%s in %s waits to be delivered", size(waiting), root)
	}
}

// checkSpool returns how many bytes wait in a spool, unless it has reported them as stuck.
func (d Doctor) checkSpool(dir string, attended bool) (waiting int64) {
	d.checkSetAside(filepath.Join(dir, spool.RejectedDir))
	notes, err := otlpclient.ReadNotes(dir)
	if err != nil && !errors.Is(err, syscall.ENOTDIR) {
		d.Say(Note, "sending", err.Error())
	}
	d.checkSendingLosses(notes)
	waiting = spool.Backlog(dir)
	if waiting == 0 {
		return 0
	}
	stall, stuck := spool.Stalled(dir)
	if !stuck || (!attended && stall.Failure == "") {
		d.checkSendingFailures(notes, "")
		return waiting
	}
	d.sayf(Fail, "backlog", "%s in %s has waited for %s: %s", size(waiting), dir, stall.Length(), stall.Cause())
	d.checkSendingFailures(notes, stall.Failure)
	return 0
}

// checkWritable names only the first folder that is not, since those below it usually share the cause.
func (d Doctor) checkWritable(dirs []string) {
	for _, dir := range dirs {
		if err := tryWriting(dir); err != nil {
			d.sayf(Fail, "spool", "nothing can be recorded in %s, or cleared from it: %v", dir, err)
			return
		}
	}
}

// tryWriting says why no file can be made in a folder. One that does not exist will be made when it is needed.
func tryWriting(dir string) error {
	file, err := os.CreateTemp(dir, "doctor")
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return cmp.Or(errors.Unwrap(err), err) // The outer error names the file.
	}
	_ = file.Close()
	_ = os.Remove(file.Name())
	return nil
}

func (d Doctor) checkSetAside(dir string) {
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		d.sayf(Fail, "set aside", "%s holds data that was damaged or could never be delivered; delete the folder to end this report", dir)
	}
}

func size(bytes int64) string {
	return humanize.Bytes(uint64(bytes)) //nolint:gosec // A size is never negative.
}
