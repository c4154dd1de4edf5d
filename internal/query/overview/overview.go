// Package overview reads the state of things now, for the page and for the terminal view alike.
package overview

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/toolspan/toolspan/internal/query"
	"github.com/toolspan/toolspan/internal/query/figures"
	"github.com/toolspan/toolspan/internal/storage/connection"
	"github.com/toolspan/toolspan/internal/storage/literal"
)

// Traffic is the figures of some tool calls. A nil one is not known.
type Traffic struct {
	Server, Tool                         string
	Time                                 time.Time
	Calls, Failures                      float64
	FailurePct, MeanMs, MaxMs            *float64
	P50Ms, P95Ms, P99Ms, TranscriptP50Ms *float64
}

// TrafficColumns fill a Traffic from call_stats.
var TrafficColumns = fmt.Sprintf("%s AS calls, %s AS failures, %s AS failure_pct, %s", figures.Calls, figures.Failures, figures.FailurePercent, figures.Latencies)

// Spend is what figures.Spend gives.
type Spend struct {
	Day                                                                               string
	Model                                                                             string
	Responses, InputTokens, OutputTokens, CacheWriteTokens, CacheReadTokens, Unpriced float64
	CostUSD, SavingUSD                                                                *float64
}

// Tokens are all four kinds together.
func (s Spend) Tokens() float64 {
	return s.InputTokens + s.OutputTokens + s.CacheWriteTokens + s.CacheReadTokens
}

// Server is one server's state: failing, up or stopped.
type Server struct {
	Traffic
	State string
	// Output is what a failing one said last.
	Output []Line
}

// Line is one event.
type Line struct {
	Time                      time.Time
	Server, Type, Description string
}

// Running is a call or an agent that has not ended.
type Running struct {
	Time                                 time.Time
	Server, Tool, Agent, Session, SpanID string
}

// Change is a changed definition.
type Change struct {
	Time                                                    time.Time
	ID, Server, Kind, Name, Change, Severity, Reasons, Diff string
	Accepted                                                bool
}

// Overview covers the last 24 hours, and today for what agents did.
type Overview struct {
	Total   Traffic
	Servers []*Server
	// Week is by day, without the days that have nothing.
	Week      []Spend
	Today     Spend
	RunsToday float64
	Running   []Running
	Drift     []Change
}

type life struct {
	Server                       string
	Started, Failed, Ended, Last time.Time
}

// Read reads it. Now's zone says when today began.
func Read(ctx context.Context, from *connection.DB, now time.Time) (*Overview, error) {
	o, zone, day := &Overview{}, now.Location(), figures.Between(now.Add(-24*time.Hour), now.Add(time.Minute))
	midnight := time.Date(now.Year(), now.Month(), now.Day(), 0, 0, 0, 0, zone)
	var traffic []Traffic
	var lives, successes []life
	var runs []struct{ Runs float64 }
	var agents []Running
	group := &loader{ctx: ctx, from: from, zone: zone}
	load(group, &traffic, fmt.Sprintf("SELECT server, %s FROM %s WHERE %s GROUP BY GROUPING SETS ((server), ()) ORDER BY grouping(server) DESC, calls DESC, server", TrafficColumns, day.ServerStats(), figures.ToolCalls))
	load(group, &lives, `SELECT server, maxIf(time, type = 'server.start') AS started, maxIf(time, severity = 'ERROR') AS failed, maxIf(time, type = 'server.exit') AS ended
		FROM events WHERE type IN ('server.start', 'server.error', 'server.exit') AND time >= `+literal.Time(now.AddDate(0, 0, -7))+" GROUP BY server ORDER BY server")
	load(group, &o.Week, fmt.Sprintf("SELECT toString(%s) AS day, %s FROM model_calls AS m WHERE m.time >= %s GROUP BY day ORDER BY day",
		figures.LocalDay("m.time", zone), figures.Spend, literal.Time(midnight.AddDate(0, 0, -6))))
	load(group, &runs, "SELECT count() AS runs FROM agent_runs WHERE time >= "+literal.Time(midnight))
	load(group, &agents, "SELECT time, agent, session FROM agent_runs WHERE status = 'running' ORDER BY time DESC LIMIT 20")
	load(group, &o.Running, "SELECT time, server, tool, session, span_id FROM calls WHERE outcome = 'pending' AND tool != '' AND time >= "+literal.Time(now.Add(-StaleAfter))+" ORDER BY time DESC LIMIT 20")
	load(group, &o.Drift, "SELECT * EXCEPT diff FROM definition_changes WHERE "+figures.Unaccepted+" ORDER BY time DESC LIMIT 20")
	if err := group.Wait(); err != nil {
		return nil, err
	}
	if o.Running, o.RunsToday = append(agents, o.Running...), runs[0].Runs; len(traffic) > 0 {
		o.Total, traffic = traffic[0], traffic[1:]
	}
	if last := len(o.Week) - 1; last >= 0 && o.Week[last].Day == now.Format(time.DateOnly) {
		o.Today = o.Week[last]
	}
	// An error is old news if the server has answered since.
	var suspects []string
	for _, l := range lives {
		if !l.Failed.Before(l.Started) && l.Failed.Unix() > 0 {
			suspects = append(suspects, fmt.Sprintf("(server = %s AND time >= %s)", literal.String(l.Server), literal.Time(l.Started)))
		}
	}
	var output []Line
	if recent := strings.Join(suspects, " OR "); recent != "" {
		load(group, &successes, "SELECT server, max(first_seen) AS last FROM "+day.CallerStats()+" WHERE successes > 0 AND server IN "+literal.Strings(names(lives))+" GROUP BY server")
		load(group, &output, "SELECT time, server, type, description FROM events WHERE type IN ('server.stderr', 'server.stdout', 'server.error', 'server.exit') AND description != '' AND ("+
			recent+") ORDER BY time DESC LIMIT 12 BY server")
	}
	err := group.Wait()
	slices.Reverse(output)
	o.judge(traffic, lives, successes, output)
	return o, err
}

// StaleAfter is how long a call with no reply is shown as running.
const StaleAfter = 2 * time.Hour

func names(lives []life) (servers []string) {
	for _, l := range lives {
		servers = append(servers, l.Server)
	}
	return servers
}

func (o *Overview) judge(traffic []Traffic, lives, successes []life, output []Line) {
	byName := map[string]*Server{}
	get := func(name string) *Server {
		if byName[name] == nil {
			byName[name] = &Server{Traffic: Traffic{Server: name}, State: "up"}
			o.Servers = append(o.Servers, byName[name])
		}
		return byName[name]
	}
	for _, t := range traffic {
		get(t.Server).Traffic = t
	}
	for _, l := range lives {
		switch server := get(l.Server); {
		case l.Failed.Unix() > 0 && !l.Failed.Before(l.Started) && !slices.ContainsFunc(successes, func(s life) bool { return s.Server == l.Server && s.Last.After(l.Failed) }):
			server.State = "failing"
		case l.Ended.After(l.Started):
			server.State = "stopped"
		}
	}
	for _, line := range output {
		if server := get(line.Server); server.State == "failing" {
			server.Output = append(server.Output, line)
		}
	}
	slices.SortStableFunc(o.Servers, func(a, b *Server) int { return strings.Count(b.State, "failing") - strings.Count(a.State, "failing") })
}

type loader struct {
	errgroup.Group
	ctx  context.Context //nolint:containedctx // it lasts for one Read
	from *connection.DB
	zone *time.Location
}

func load[Row any](l *loader, into *[]Row, text string) {
	l.Go(func() (err error) {
		*into, err = query.Select[Row](l.ctx, l.from, l.zone, text)
		return err
	})
}
