package query

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSessions(t *testing.T) {
	r := newReader(t)
	ids := func(filter SessionFilter, order SessionOrder, page Page) []string {
		return ask(r.Sessions(t.Context(), filter, order, page)).rows(t, "Session")
	}
	assert.Equal(t, []string{"s3", "s2", "AWKWARD", "s1", "s4"}, ids(SessionFilter{}, LastSeenFirst, Page{}))
	assert.Equal(t, []string{"s3", "s2"}, ids(SessionFilter{}, CostliestFirst, Page{Skip: 1, Limit: 2}))
	assert.Equal(t, []string{"s2", "s1"}, ids(SessionFilter{Range: Range{From: minute(4), To: minute(5)}}, LastSeenFirst, Page{}))
	assert.Equal(t, []string{"s4"}, ids(SessionFilter{NamePart: "MILL"}, LastSeenFirst, Page{}))
	assert.Equal(t, []string{"AWKWARD"}, ids(SessionFilter{NamePart: awkward}, LastSeenFirst, Page{}))

	assert.Equal(t, []string{"s3|ann|claude-code|/home/ann/orchard|12:09|12:11|2|0|3|0.4"}, ask(r.Session(t.Context(), "s3")).rows(t))
	assert.InDelta(t, 500, ask(r.Session(t.Context(), awkward)).get(t).Millis(), 0)
	_, err := r.Session(t.Context(), "s")
	assert.ErrorIs(t, err, ErrNotFound)
}

func TestTimelines(t *testing.T) {
	r := newReader(t)
	ctx := t.Context()
	assert.Equal(t, []int{2, 4}, numbers(ask(r.SessionCalls(ctx, "s1", Range{From: minute(2)}, 2)).get(t)))
	assert.Equal(t, []int{10}, numbers(ask(r.SessionCalls(ctx, "s3", theHour, 0)).get(t)), "an agent's handshake is left out")
	assert.Equal(t, []int{8}, numbers(ask(r.SessionCalls(ctx, awkward, theHour, 0)).get(t)))
	assert.Empty(t, ask(r.SessionEvents(ctx, "s1", theHour, 0)).get(t), "a server's log is left out")

	listed := ask(r.SessionEvents(ctx, "s3", theHour, 0)).get(t)
	require.Len(t, listed, 1)
	assert.Len(t, listed[0].Description, 2000)
	assert.Len(t, ask(r.Event(ctx, listed[0].ID, listed[0].Time)).get(t).Description, 2500)
	_, err := r.Event(ctx, awkward, listed[0].Time)
	assert.ErrorIs(t, err, ErrNotFound)
}

func TestEventsAndMemories(t *testing.T) {
	r := newReader(t)
	assert.Equal(t,
		[]string{"gone|server.exit", "gone|server.start", "broken|server.exit", "broken|server.start", "|agent.prompt"},
		ask(r.LatestEvents(t.Context(), theHour, 5)).rows(t, "Server", "Type"))
	assert.Equal(t, []string{"12:31|explorer|notes|pears\nplums", "12:30|explorer|notes|pears"}, ask(r.Memories(t.Context(), 0)).rows(t))
}
