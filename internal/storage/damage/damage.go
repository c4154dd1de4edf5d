// Package damage takes a store whose files may have been harmed, sets aside the parts that cannot be read, and says what went with them.
//
// ClickHouse itself sets aside a part that it cannot load, in silence. One that loads and fails later would fail every statement that
// reads it, so a Mender checks the parts that a failure names (mender.go, check.go) and detaches those that are damaged.
// Both kinds are noted in a table (ledger.go), and the rollups that rested on them are outdated. Nothing is deleted.
package damage

import (
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/toolspan/toolspan/internal/storage/literal"
)

// State is how far a damaged part has been dealt with.
type State string

const (
	// found is the state until the rollups have been outdated.
	found State = "found"
	// Stuck is that of a part that could not be detached, and so still fails what reads it.
	Stuck State = "stuck"
	// SetAside is that of a part in its table's folder "detached".
	SetAside State = "set aside"
	// tallied follows it, once a collector has counted the loss.
	tallied      State = "tallied"
	acknowledged State = "acknowledged"
)

// Part is one of ClickHouse's parts that is damaged.
type Part struct {
	// Table is the store's own name for it. Name is that of the part's folder.
	Table, Name string
	// Written tells it from a later part of the same name.
	Written time.Time
	// Rows is how many were lost with it, if Counted.
	Rows    uint64
	Counted bool
	// From and Until bound the times of its rows.
	From, Until time.Time
	// Replicated says that other replicas may have a sound copy.
	Replicated bool
	// Place is where the part is, or why it is Stuck.
	Place string
	State State
}

// holding says what a table's rows are, and what brings them back.
type holding struct {
	what, remedy string
	// derived is set if nothing is lost with them.
	derived bool
	// rolledUp is set if the rollups rest on them.
	rolledUp bool
}

const (
	restoreOrImport = "To get them back, restore a backup, or import or send them again; nothing counts twice"
	eraseAgain      = "What was erased or vacuumed could be stored again, so repeat those commands"
)

var (
	rollups  = holding{what: "hourly sums", derived: true, rolledUp: true}
	holdings = map[string]holding{
		"spans":           {what: "spans", remedy: restoreOrImport, rolledUp: true},
		"logs":            {what: "events", remedy: restoreOrImport},
		"usage":           {what: "model calls", remedy: restoreOrImport},
		"runs":            {what: "agent runs", remedy: restoreOrImport},
		"pulses":          {what: "heartbeats", remedy: "They only told of the collectors' health"},
		"tokens":          {what: "tokens and revocations", remedy: "A revoked token may be valid again, so check toolspan token list"},
		"sign_outs":       {what: "sign-outs", remedy: "To end every session of the page, delete page.token and restart"},
		"acceptances":     {what: "accepted changes", remedy: "Accept them again"},
		"settings":        {what: "settings", remedy: "If you have prices of your own, apply them again"},
		"removals":        {what: "notes of removals", remedy: eraseAgain},
		"tombstones":      {what: "notes of removals", remedy: eraseAgain},
		"schema_versions": {what: "notes of upgrades", derived: true},
		ledger:            {what: "notes of earlier damage", remedy: "The parts that they told of are in system.detached_parts"},
		"marks":           rollups,
		"rolled":          rollups,
		"tool_hours":      rollups,
		"server_hours":    rollups,
		"caller_hours":    rollups,
	}
)

func (p *Part) holding() holding {
	if known, isKnown := holdings[p.Table]; isKnown {
		return known
	}
	return holding{what: "rows of the table " + p.Table, remedy: restoreOrImport}
}

// Loss says in a sentence what went with the part, with times in a zone.
func (p *Part) Loss(zone *time.Location) string {
	held := p.holding()
	amount := "some"
	if p.Counted && p.Rows == 1 {
		amount = "one of the"
	} else if p.Counted {
		amount = humanize.Comma(int64(p.Rows)) //nolint:gosec // no part has that many
	}
	const layout = "2006-01-02 15:04:05 MST"
	rows := amount + " " + held.what
	if p.Until.Before(literal.MaxTime) {
		rows += fmt.Sprintf(" from %s to %s", p.From.In(zone).Format(layout), p.Until.In(zone).Format(layout))
	} else if p.Written.Unix() > 0 {
		rows += " stored by " + p.Written.In(zone).Format(layout)
	}
	switch {
	case p.State == Stuck:
		return "A damaged part with " + rows + " cannot be read, and fails what needs it."
	case held.derived:
		return "A damaged part held " + held.what + ", which are made anew. Nothing is lost."
	case p.Counted && p.Rows == 0:
		return "A damaged part held " + held.what + ", which other parts still have. Nothing is lost."
	case p.Replicated:
		return "One replica has lost " + rows + " with a damaged part. It fetches them again if another has them."
	}
	return "A damaged part has taken " + rows + " with it."
}

const inDamagedParts = " in damaged parts"

// IsTallied reports whether a reason for a loss is one that Tally gives.
func IsTallied(reason string) bool { return strings.HasSuffix(reason, inDamagedParts) }

// tally returns what went with the part for good, as a collector counts it. The count may be zero.
func (p *Part) tally() (reason string, count int64) {
	held := p.holding()
	switch {
	case held.derived || p.Replicated:
		return "", 0
	case p.Counted:
		return held.what + inDamagedParts, int64(p.Rows) //nolint:gosec // no part has that many
	}
	return "uncounted sets of " + held.what + inDamagedParts, 1
}

// gravity is higher for a part that the user should hear of sooner.
func (p *Part) gravity() int {
	switch {
	case p.State == Stuck:
		return 3
	case p.Remedy() == "":
		return 0
	case p.Table == "spans":
		return 2
	}
	return 1
}

// Remedy says what to do about it, or nothing.
func (p *Part) Remedy() string {
	held := p.holding()
	if p.State == Stuck || held.derived || p.Counted && p.Rows == 0 {
		return ""
	}
	return held.remedy + "."
}

// boundTimes sets From and Until to the first and last time that are known of the rows. They may be damaged too,
// so they count only within the part's partition.
func (p *Part) boundTimes(first, last time.Time) {
	p.From, p.Until = p.partition()
	if !first.Before(p.From) && !last.Before(first) && last.Before(p.Until) && first.Unix() > 0 {
		p.From = first
		p.Until = last
	}
}

// partition returns the period that the part's name allows, which is all time in a table without partitions.
func (p *Part) partition() (from, until time.Time) {
	id, _, _ := strings.Cut(partName.FindString(p.Name), "_")
	if day, err := time.Parse("20060102", id); err == nil && p.Table == "pulses" {
		return day, day.AddDate(0, 0, 7)
	} else if err == nil {
		return day, day.AddDate(0, 0, 1)
	}
	if month, err := time.Parse("200601", id); err == nil {
		return month, month.AddDate(0, 1, 0)
	}
	return time.Unix(0, 0), literal.MaxTime
}
