package query

import (
	"context"
	"fmt"
	"time"
)

const (
	// A collector is silent after silentAfter without a heartbeat. Any other role is away after awayAfter.
	silentAfter = 5 * time.Minute
	awayAfter   = 15 * time.Minute
	// isSelfReport leaves out the heartbeats in which a collector reports on who has sent to it.
	isSelfReport = "role != 'sender'"
)

// Stuck is the State of a collector that reports a delivery which has not moved for minutes.
const Stuck = "stuck"

// Collector is the last contact with a collector, a laptop or another sender.
type Collector struct {
	Collector, User, Role, Version string
	Last                           time.Time
	// State is up, Stuck, silent or away.
	State string
	// BacklogBytes is nil for a sender that does not report on itself.
	BacklogBytes *uint64
	// Accepted is its spans and log records in the last day.
	Accepted uint64
}

func collectors() statement {
	isRecent := fmt.Sprintf("last > now() - if(role = 'collector', %s, %s)", seconds(silentAfter), seconds(awayAfter))
	state := fmt.Sprintf("if(%s, if(argMax(h.stuck_seconds, time) > 0, '%s', 'up'), if(role = 'collector', 'silent', 'away'))", isRecent, Stuck)
	selfReporting := statement{columns: "user", from: "heartbeats", where: isSelfReport}
	// A report on a sender names only the person. It counts for the one of their machines that has last reported on itself.
	lastMachines := statement{columns: "user, argMax(collector, time) AS machine", from: "heartbeats", where: isSelfReport, groupBy: "user"}
	deliveries := statement{
		columns: "machine, max(time) AS delivered",
		from:    "heartbeats GLOBAL JOIN " + lastMachines.nested() + " AS m USING (user)",
		where:   "NOT (" + isSelfReport + ")",
		groupBy: "machine",
	}
	return statement{
		columns: list(
			"collector", "argMax(h.user, time) AS user", "argMax(h.role, time) AS role", "argMax(h.version, time) AS version",
			"greatest(max(time), max(delivered)) AS last", state+" AS state", "if(role = 'sender', NULL, argMax(h.backlog_bytes, time)) AS backlog_bytes",
			"sumIf(h.accepted, "+inLast(day)+") AS accepted",
		),
		from:    "heartbeats AS h GLOBAL LEFT JOIN " + deliveries.nested() + " AS d ON h.collector = d.machine",
		where:   "h." + isSelfReport + " OR h.user GLOBAL NOT IN " + selfReporting.nested(),
		groupBy: "collector",
		orderBy: "role, last DESC, collector",
	}
}

// Collectors returns each collector and sender, by role. A sender that reports on itself is listed only as that.
func (r *Reader) Collectors(ctx context.Context, page Page) ([]Collector, error) {
	return readAll[Collector](ctx, r, collectors().paged(page))
}

// The fates of what a collector could not take. What was refused can be sent again.
const (
	Lost    = "lost"
	Refused = "refused"
)

// Trouble is how many of one kind of thing collectors have Lost or Refused.
type Trouble struct {
	Fate, What string
	Count      uint64
	Last       time.Time
}

func troubles(condition string) statement {
	// Each fate is also the name of a column, which maps what to how many.
	entries := func(fate string) string {
		return fmt.Sprintf("arrayMap((k, v) -> ('%[1]s', k, v), mapKeys(%[1]s), mapValues(%[1]s))", fate)
	}
	return statement{
		columns: "trouble.1 AS fate, trouble.2 AS what, sum(trouble.3) AS count, max(time) AS last",
		from:    "heartbeats ARRAY JOIN arrayConcat(" + list(entries(Lost), entries(Refused)) + ") AS trouble",
		where:   condition,
		groupBy: "fate, what",
		orderBy: "fate, count DESC",
	}
}

// Troubles returns what collectors have lost or refused within some time before now, with the losses first.
func (r *Reader) Troubles(ctx context.Context, within time.Duration) ([]Trouble, error) {
	return readAll[Trouble](ctx, r, troubles(inLast(within)))
}

// Arrival is the last call that one kind of observer has seen.
type Arrival struct {
	Observer string
	Last     time.Time
}

// Arrivals returns the observers that have seen a call within some time before now, by name.
func (r *Reader) Arrivals(ctx context.Context, within time.Duration) ([]Arrival, error) {
	return readAll[Arrival](ctx, r, statement{
		columns: "arrayJoin(seen_by) AS observer, max(time) AS last",
		from:    "calls",
		where:   inLast(within),
		groupBy: "observer",
		orderBy: "observer",
	})
}

// ClickHouseVersion returns the server's release.
func (r *Reader) ClickHouseVersion(ctx context.Context) (string, error) {
	return readValue[string](ctx, r, statement{columns: "version() AS value"})
}
