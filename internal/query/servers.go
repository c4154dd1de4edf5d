package query

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/toolspan/toolspan/internal/model/mcpspan"
)

// The states of a server.
const (
	ServerUp      = "up"
	ServerStopped = "stopped"
	// ServerFailing means an error since its last start, and no successful call since that error.
	ServerFailing = "failing"
)

// lastLines is how many lines of a failing server's output are given.
const lastLines = 12

// Server is one server's state, and its tool calls.
type Server struct {
	Server string
	Traffic
	State string
	// Output is the last of what a failing server has said since it started.
	Output []Line
}

// life is when a server last started, failed and exited. What has not happened has the time 0 of Unix.
type life struct {
	Server                 string
	Started, Failed, Ended time.Time
}

func (l life) failedSinceStart() bool { return l.Failed.Unix() > 0 && !l.Failed.Before(l.Started) }

// success is when a server last began a call that succeeded.
type success struct {
	Server string
	Last   time.Time
}

// serverFacts are what servers' states are judged by.
type serverFacts struct {
	traffic   []Server
	lives     []life
	successes []success
	// output is from the oldest line on.
	output []Line
}

// servers returns the last day's tool calls in all, and each server that has had one, or has started or ended within a week.
func (r *Reader) servers(ctx context.Context, now time.Time) (Traffic, []Server, error) {
	lastDay := Range{From: now.Add(-day), To: now.Add(ClockSkew)}
	var total Traffic
	var facts serverFacts
	var reads errgroup.Group
	reads.Go(func() (err error) {
		total, facts.traffic, err = r.trafficByServer(ctx, ToolCalls(lastDay))
		return err
	})
	reads.Go(func() (err error) {
		facts.lives, err = r.lives(ctx, Range{From: now.AddDate(0, 0, -WeekDays)})
		if err != nil {
			return err
		}
		facts.successes, facts.output, err = r.sinceFailures(ctx, facts.lives, lastDay)
		return err
	})
	if err := reads.Wait(); err != nil {
		return Traffic{}, nil, err
	}
	return total, facts.judge(), nil
}

// trafficByServer returns the total and each server's part of it, from one pass.
func (r *Reader) trafficByServer(ctx context.Context, filter CallFilter) (Traffic, []Server, error) {
	s := filter.scope().perServer(trafficColumns)
	s.groupBy = "GROUPING SETS ((server), ())"
	s.orderBy = list("grouping(server) DESC", s.orderBy)
	rows, err := readAll[Server](ctx, r, s)
	if err != nil || len(rows) == 0 {
		return Traffic{}, nil, err
	}
	return rows[0].Traffic, rows[1:], nil
}

func (r *Reader) lives(ctx context.Context, during Range) ([]life, error) {
	return readAll[life](ctx, r, statement{
		columns: list(
			"server",
			"maxIf(time, "+equals("type", mcpspan.EventStart)+") AS started",
			"maxIf(time, severity = 'ERROR') AS failed",
			"maxIf(time, "+equals("type", mcpspan.EventExit)+") AS ended",
		),
		from:    "events",
		where:   and(typeIn(mcpspan.EventStart, mcpspan.EventError, mcpspan.EventExit), during.on("time")),
		groupBy: "server",
		orderBy: "server",
	})
}

// sinceFailures returns the last successes in a range, and the last output, of the servers that have failed since they started.
func (r *Reader) sinceFailures(ctx context.Context, lives []life, during Range) ([]success, []Line, error) {
	var suspects Match
	var sinceStarts []string
	for _, l := range lives {
		if l.failedSinceStart() {
			suspects = append(suspects, l.Server)
			sinceStarts = append(sinceStarts, and(equals("server", l.Server), Range{From: l.Started}.on("time")))
		}
	}
	if len(suspects) == 0 {
		return nil, nil, nil
	}

	var successes []success
	var output []Line
	var reads errgroup.Group
	reads.Go(func() (err error) {
		successes, err = readAll[success](ctx, r, statement{
			columns: "server, max(first_seen) AS last",
			from:    during.scope().callerStats(),
			where:   and("successes > 0", suspects.on("server")),
			groupBy: "server",
		})
		return err
	})
	reads.Go(func() (err error) {
		said := typeIn(mcpspan.EventStderr, mcpspan.EventStdout, mcpspan.EventError, mcpspan.EventExit)
		output, err = readAll[Line](ctx, r, statement{
			columns: lineColumns,
			from:    "events",
			where:   and(said, "description != ''", or(sinceStarts...)),
			orderBy: "time DESC",
			limit:   lastLines,
			limitBy: "server",
		})
		return err
	})
	if err := reads.Wait(); err != nil {
		return nil, nil, err
	}
	slices.Reverse(output)
	return successes, output, nil
}

// judge returns every server with its state. The failing ones come first, and otherwise those with traffic keep their order.
func (f serverFacts) judge() []Server {
	servers := slices.Clone(f.traffic)
	hasTraffic := map[string]bool{}
	for _, server := range servers {
		hasTraffic[server.Server] = true
	}
	lives := map[string]life{}
	for _, l := range f.lives {
		lives[l.Server] = l
		if !hasTraffic[l.Server] {
			servers = append(servers, Server{Server: l.Server})
		}
	}

	var failing, others []Server
	for _, server := range servers {
		server.State = f.state(lives[server.Server])
		if server.State != ServerFailing {
			others = append(others, server)
			continue
		}
		server.Output = slices.DeleteFunc(slices.Clone(f.output), func(line Line) bool { return line.Server != server.Server })
		failing = append(failing, server)
	}
	return append(failing, others...)
}

func (f serverFacts) state(l life) string {
	answeredSince := func(s success) bool { return s.Server == l.Server && s.Last.After(l.Failed) }
	switch {
	case l.failedSinceStart() && !slices.ContainsFunc(f.successes, answeredSince):
		return ServerFailing
	case l.Ended.After(l.Started):
		return ServerStopped
	}
	return ServerUp
}
