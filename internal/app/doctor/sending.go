package doctor

import (
	"maps"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/toolspan/toolspan/internal/deliver/otlpclient"
	"github.com/toolspan/toolspan/internal/deliver/spool"
)

// checkSending says what another collector has made of one spool. A machine that only sends has no store to ask.
func (d Doctor) checkSending(dir string) {
	notes, err := otlpclient.ReadNotes(dir)
	if err != nil {
		d.Say(Note, "sending", err.Error())
	}
	for _, reason := range slices.Sorted(maps.Keys(notes.Losses)) {
		loss := notes.Losses[reason]
		d.sayf(Fail, "lost", "%d %s; the last %s", loss.Count, reason, humanize.Time(loss.Last))
	}
	if spool.Backlog(dir) == 0 {
		return
	}
	for _, what := range slices.Sorted(maps.Keys(notes.Failures)) {
		failure := notes.Failures[what]
		switch {
		case failure.OfToken:
			d.sayf(Fail, "sending", "%s wait, because %s", what, failure.Why)
		case time.Now().Before(failure.Until):
			d.sayf(Note, "sending", "%s wait until %s, as asked: %s", what, failure.Until.Local().Format(time.DateTime), failure.Why)
		default:
			d.sayf(Note, "sending", "%s wait, because %s", what, failure.Why)
		}
	}
}
