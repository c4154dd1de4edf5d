package store

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/toolspan/toolspan/internal/model/attr"
	"github.com/toolspan/toolspan/internal/model/mcpspan"
)

type runRow struct {
	id, parent, session, user, traceID string
	time, lastActive                   time.Time
	agent, status, castStatus          string
	cost                               float64
	traced, absorbed                   bool
}

var runColumns = []column[runRow]{
	text("id", func(r *runRow) *string { return &r.id }),
	moment("time", func(r *runRow) *time.Time { return &r.time }),
	moment("last_active", func(r *runRow) *time.Time { return &r.lastActive }),
	text("parent", func(r *runRow) *string { return &r.parent }),
	text("session", func(r *runRow) *string { return &r.session }),
	text("user", func(r *runRow) *string { return &r.user }),
	text("trace_id", func(r *runRow) *string { return &r.traceID }),
	text("ranked_agent", func(r *runRow) *string { return &r.agent }),
	text("ranked_status", func(r *runRow) *string { return &r.status }),
	text("ranked_cast_status", func(r *runRow) *string { return &r.castStatus }),
	field("reported_cost", "Float64", func(r *runRow) *float64 { return &r.cost }),
	flag("traced", func(r *runRow) *bool { return &r.traced }),
	flag("absorbed", func(r *runRow) *bool { return &r.absorbed }),
}

// ranked prefixes text so that the greatest rank wins when rows merge.
func ranked(rank int64, text string) string {
	if text == "" {
		return ""
	}
	return fmt.Sprintf("%016x%s", max(rank, 0), text)
}

// newRun returns a row that says nothing of the run's times.
func newRun(id string, attributes pcommon.Map) *runRow {
	return &runRow{
		id: id, time: latest.AsTime(), lastActive: time.Unix(0, 0),
		parent: attr.Text(attributes, mcpspan.RunParent), session: attr.Text(attributes, mcpspan.Conversation), user: attr.Text(attributes, mcpspan.User), agent: ranked(0, attr.Text(attributes, mcpspan.Agent)),
	}
}

// tracedRun is a run as its own span tells it. The latest word on its status wins, since a finished agent can be started again.
func tracedRun(attributes pcommon.Map, traceID pcommon.TraceID, start, end time.Time) *runRow {
	r := newRun(attr.Text(attributes, mcpspan.RunID), attributes)
	r.time, r.lastActive, r.traceID, r.traced = start, end, traceID.String(), true
	status := attr.Text(attributes, mcpspan.RunStatus)
	if status != mcpspan.RunRunning {
		end = end.Add(time.Millisecond)
	}
	r.status = ranked(end.UnixMilli(), status)
	return r
}

// reportedRun is a run as CAST, or the agent that started it, tells it.
func reportedRun(attributes pcommon.Map, at time.Time) []*runRow {
	r := newRun(attr.Text(attributes, mcpspan.RunID), attributes)
	status := attr.Text(attributes, mcpspan.RunStatus)
	if attr.Text(attributes, mcpspan.SeenBy) != mcpspan.ByCAST {
		// The agent's own last lines can be stamped a little after its parent has heard of its end.
		r.status = ranked(at.Add(time.Second).UnixMilli(), status)
		return []*runRow{r}
	}
	revision := int64(attr.Count(attributes, mcpspan.Revision)) //nolint:gosec // it came from an int64
	r.time, r.lastActive = at, at.Add(millis(attributes, mcpspan.RunMillis))
	r.agent, r.castStatus = ranked(revision, attr.Text(attributes, mcpspan.Agent)), ranked(revision, status)
	r.cost, _ = strconv.ParseFloat(attr.Text(attributes, mcpspan.RunCost), 64)
	if earlier := attr.Text(attributes, mcpspan.RunReplaces); earlier != "" {
		replaced := newRun(earlier, attributes)
		replaced.absorbed = true
		return []*runRow{r, replaced}
	}
	return []*runRow{r}
}

func (s *Store) writeRuns(ctx context.Context, rows []*runRow) error {
	if err := insert(ctx, s, "runs", runColumns, rows); err != nil || len(rows) == 0 {
		return err
	}
	var sessions []string
	for _, row := range rows {
		sessions = append(sessions, row.session)
	}
	among := "session IN " + QuoteAll(sessions)
	var unnamed uint64
	if err := s.scan(ctx, "SELECT count() FROM runs WHERE startsWith(id, '"+mcpspan.UnnamedRun+"') AND "+among, &unnamed); err != nil || unnamed == 0 {
		return err
	}
	// A row of CAST's with no agent id is the traced run of the same session and agent that is nearest in time, and nearest to it.
	return s.exec(ctx, `INSERT INTO runs (id, time, last_active, session, ranked_agent, ranked_cast_status, reported_cost, absorbed)
		SELECT arrayJoin([unnamed, named]) AS target, began, began, session, agent, status, cost, target = unnamed
		FROM (SELECT *, row_number() OVER (PARTITION BY unnamed ORDER BY apart, named) AS a, row_number() OVER (PARTITION BY named ORDER BY apart, unnamed) AS b FROM (
			SELECT c.id AS unnamed, t.id AS named, t.time AS began, c.session AS session, c.ranked_agent AS agent, c.ranked_cast_status AS status,
				c.reported_cost AS cost, abs(dateDiff('millisecond', c.time, t.time)) AS apart
			FROM (SELECT * FROM runs FINAL WHERE startsWith(id, '`+mcpspan.UnnamedRun+`') AND `+among+`) AS c
			JOIN (SELECT * FROM runs FINAL WHERE traced AND `+among+`) AS t ON c.session = t.session
			WHERE apart < 30000 AND has(['', substring(c.ranked_agent, 17)], substring(t.ranked_agent, 17))))
		WHERE a = 1 AND b = 1`)
}
