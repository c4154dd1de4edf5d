package top

import (
	"context"
	"time"

	"github.com/toolspan/toolspan/internal/query"
)

const (
	toolsWithin    = 24 * time.Hour
	mostTools      = 200
	failuresWithin = time.Hour
	mostFailures   = 5
)

// snapshot is all that one frame shows.
type snapshot struct {
	now      time.Time
	overview *query.Overview
	tools    []query.ToolStats
	failures []query.Call
}

func readSnapshot(ctx context.Context, reader *query.Reader, now time.Time) (snapshot, error) {
	overview, err := reader.Overview(ctx, now)
	if err != nil {
		return snapshot{}, err
	}
	tools, err := reader.Tools(ctx, query.ToolCalls(query.Range{From: now.Add(-toolsWithin)}), mostTools)
	if err != nil {
		return snapshot{}, err
	}
	failed := query.ToolCalls(query.Range{From: now.Add(-failuresWithin)})
	failed.Failed = true
	failures, err := reader.LatestCalls(ctx, failed, nil, mostFailures)
	if err != nil {
		return snapshot{}, err
	}
	return snapshot{now: now, overview: overview, tools: tools, failures: failures}, nil
}
