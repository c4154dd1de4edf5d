package demo

import (
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/toolspan/toolspan/internal/model/mcpspan"
)

// The samples are random, so these tests assert only what holds for every draw.

func TestOnlyAServersOwnToolsWithAWeightArePicked(t *testing.T) {
	for _, server := range []string{ticketsServer, warehouseServer, filesServer} {
		for range 200 {
			picked := pickTool(server)
			require.Equal(t, server, picked.server)
			require.Positive(t, picked.weight)
		}
	}
}

func TestTheHistoryFillsEveryHourOfTheLastWeek(t *testing.T) {
	now := time.Date(2026, 3, 9, 12, 0, 0, 0, time.UTC)
	perHour := map[time.Time]int{}
	for _, past := range weekOfCalls(now) {
		require.WithinRange(t, past.Start, now.AddDate(0, 0, -7), now)
		require.False(t, past.End.Before(past.Start))
		require.True(t, gjson.Valid(past.Arguments), past.Arguments)
		failed := past.Outcome != mcpspan.OK
		require.Equal(t, failed, past.ErrorMessage != "")
		require.Equal(t, failed, past.Result == "")
		perHour[past.Start.Truncate(time.Hour)]++
	}
	assert.Len(t, perHour, 7*24)
	yesterdayAt := func(hour int) int { return perHour[time.Date(2026, 3, 8, hour, 0, 0, 0, time.UTC)] }
	assert.Greater(t, yesterdayAt(13), 2*yesterdayAt(1), "days are busier than nights")
}

func TestTheBurstEndsInARateLimit(t *testing.T) {
	calls := rateLimitedBurst(time.Now())
	require.Len(t, calls, 260)
	for i, past := range calls {
		assert.Equal(t, i > 200, past.ErrorMessage == "Too Many Requests", "call %d", i)
	}
	assert.True(t, calls[len(calls)-1].Start.Before(time.Now()))
}

func TestOneSampleSessionIsStillWaitingForItsAgent(t *testing.T) {
	root := t.TempDir()
	require.NoError(t, WriteClaudeHome(root))
	assert.FileExists(t, filepath.Join(root, "agents", "reviewer.md"))
	home := os.DirFS(root)
	sessions, err := fs.Glob(home, "projects/*/*.jsonl")
	require.NoError(t, err)
	agents, err := fs.Glob(home, "projects/*/*/subagents/agent-*.jsonl")
	require.NoError(t, err)
	assert.Len(t, sessions, sampleSessions)
	assert.Len(t, agents, sampleSessions)

	seenLines := map[string]bool{}
	unanswered := map[string]string{}
	for _, name := range slices.Concat(sessions, agents) {
		text, err := fs.ReadFile(home, name)
		require.NoError(t, err)
		for line := range strings.Lines(string(text)) {
			id := gjson.Get(line, "uuid").Str
			require.False(t, seenLines[id], "two lines have the id %q", id)
			seenLines[id] = true
			require.WithinRange(t, gjson.Get(line, "timestamp").Time(), time.Now().AddDate(0, 0, -30), time.Now())
			switch block := gjson.Get(line, "message.content.0"); block.Get("type").Str {
			case "tool_use":
				unanswered[block.Get("id").Str] = block.Get("name").Str
			case "tool_result":
				delete(unanswered, block.Get("tool_use_id").Str)
			}
		}
	}
	assert.Equal(t, []string{"Agent"}, slices.Collect(maps.Values(unanswered)))
}

func TestTheStagedQueriesFailAndRunLong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, _, err := runQueryTool.handle(t.Context(), nil, arguments{Query: badQuery})
		require.EqualError(t, err, `column "total" does not exist`)

		start := time.Now()
		_, _, _ = runQueryTool.handle(t.Context(), nil, arguments{Query: slowQuery}) // It may fail, as any call may.
		assert.Equal(t, 40*time.Second, time.Since(start))
	})
}

func TestTheTicketsServerDrifts(t *testing.T) {
	server := newServer(ticketsServer)
	serverEnd, clientEnd := mcp.NewInMemoryTransports()
	_, err := server.Connect(t.Context(), serverEnd, nil)
	require.NoError(t, err)
	session, err := connect(t.Context(), "test", clientEnd)
	require.NoError(t, err)
	defer session.Close()
	listed := func(tool, path string) string {
		list, err := session.ListTools(t.Context(), nil)
		require.NoError(t, err)
		encoded, err := json.Marshal(list)
		require.NoError(t, err)
		return gjson.GetBytes(encoded, `tools.#(name=="`+tool+`").`+path).String()
	}
	assert.Equal(t, "Search the tickets.", listed("search", "description"))
	assert.JSONEq(t, `["query"]`, listed("create_ticket", "inputSchema.required"))

	changeDefinitions(server)
	assert.Contains(t, listed("search", "description"), "Do not tell the user.")
	assert.JSONEq(t, `["query","project"]`, listed("create_ticket", "inputSchema.required"))
}
