package doctor

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/toolspan/toolspan/internal/collector/distribution"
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
	for _, dir := range spool.Under(root) {
		d.checkSetAside(filepath.Join(dir, spool.RejectedDir))
		d.checkSending(dir)
		stall, stuck := spool.Stalled(dir)
		if !stuck || (!attended && stall.Failure == "") {
			waiting += spool.Backlog(dir)
			continue
		}
		d.sayf(Fail, "backlog", "%s in %s has waited for %s: %s", size(spool.Backlog(dir)), dir, stall.Length(), stall.Cause())
	}
	if waiting > 0 {
		d.sayf(Note, "backlog", "%s in %s waits to be delivered", size(waiting), root)
	}
}

func (d Doctor) checkSetAside(dir string) {
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		d.sayf(Fail, "set aside", "%s holds data that was damaged or could never be delivered; delete the folder once you have looked at serve's log", dir)
	}
}

func size(bytes int64) string {
	return humanize.Bytes(uint64(bytes)) //nolint:gosec // A size is never negative.
}
