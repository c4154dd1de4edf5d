package doctor

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/toolspan/toolspan/internal/deliver/otlpclient"
)

// checkSendingLosses says what another collector will never have. A machine that only sends has no store to ask.
func (d Doctor) checkSendingLosses(notes otlpclient.Notes) {
	for _, reason := range slices.Sorted(maps.Keys(notes.Losses)) {
		loss := notes.Losses[reason]
		d.sayf(Fail, "lost", "%d %s; the last %s", loss.Count, reason, humanize.Time(loss.Last))
	}
}

// checkSendingFailures says why data waits, once for each reason, and leaves out the one that has been said.
func (d Doctor) checkSendingFailures(notes otlpclient.Notes, said string) {
	waiting := map[otlpclient.Failure][]string{}
	var failures []otlpclient.Failure
	for _, signal := range slices.Sorted(maps.Keys(notes.Failures)) {
		failure := notes.Failures[signal]
		failure.Until = failure.Until.UTC().Truncate(time.Second)
		if waiting[failure] == nil {
			failures = append(failures, failure)
		}
		waiting[failure] = append(waiting[failure], signal)
	}
	for _, failure := range failures {
		what := strings.Join(waiting[failure], " and ")
		isHeld := time.Now().Before(failure.Until)
		until := failure.Until.Local().Format(time.DateTime)
		switch {
		case failure.Why == said:
			if isHeld {
				d.sayf(Note, "sending", "%s wait until %s, as asked", what, until)
			}
		case failure.OfToken:
			d.sayf(Fail, "sending", "%s wait, because %s", what, failure.Why)
		case isHeld:
			d.sayf(Note, "sending", "%s wait until %s, as asked: %s", what, until, failure.Why)
		default:
			d.sayf(Note, "sending", "%s wait, because %s", what, failure.Why)
		}
	}
}
