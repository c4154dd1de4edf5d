// Package demo makes sample data.
// It takes the addresses of a running toolspan, and gives it a made-up week of history and then live calls between real MCP peers.
// It also writes a sample of Claude Code's folder, for that toolspan to read.
package demo

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/toolspan/toolspan/internal/base/datadir"
)

// Stage is the running toolspan that the demo plays to.
type Stage struct {
	// Program is the path of toolspan itself, which the demo runs as wrap and as a stdio server.
	Program string
	DataDir datadir.Dir
	// OTLPHTTP and Activity are its listeners, as HOST:PORT.
	OTLPHTTP, Activity string
}

// caller is a team, and the MCP client that it uses.
type caller struct{ user, client string }

var callers = []caller{
	{user: "sales", client: "claude-ai"},
	{user: "support", client: "claude-ai"},
	{user: "finance", client: "cursor"},
	{user: "platform", client: "claude-code"},
	{user: "research", client: "vscode"},
}

// Play sends the sample history, and makes calls until ctx ends. It returns an error only if it has to stop sooner.
func (s Stage) Play(ctx context.Context) error {
	group, playing := errgroup.WithContext(ctx)
	group.Go(func() error {
		if err := s.sendHistory(playing); err != nil {
			return err
		}
		return s.publishActivity(playing)
	})
	group.Go(func() error { return s.playHTTP(playing, group) })
	group.Go(func() error { return s.playStdio(playing) })
	err := group.Wait()
	if ctx.Err() != nil {
		return nil //nolint:nilerr // Being stopped is how the demo is meant to end.
	}
	return err
}
