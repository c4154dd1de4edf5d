package query

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestChanges(t *testing.T) {
	r := newReader(t)
	ctx := t.Context()
	all := ask(r.Changes(ctx, ChangeFilter{}, ChangeListing{}))
	require.Equal(t,
		[]string{"old|removed|breaking|true|", "idle|added|info|false|", "search|modified|suspicious|false|"},
		all.rows(t, "Name", "Change", "Severity", "Accepted", "Diff"))
	old := all.get(t)[0].ID

	odd := Is(awkward)
	for name, test := range map[string]struct {
		filter ChangeFilter
		want   []string
	}{
		"id":           {filter: ChangeFilter{ID: Is(old)}, want: []string{"old"}},
		"name":         {filter: ChangeFilter{Server: Is("shop"), Kind: Is(KindTool), Name: Is("idle")}, want: []string{"idle"}},
		"other kind":   {filter: ChangeFilter{Kind: Is("prompt")}, want: []string{}},
		"other server": {filter: ChangeFilter{Server: Is("bulk"), Any: Is("idle")}, want: []string{}},
		"id or name":   {filter: ChangeFilter{Any: Is(old, "search", awkward)}, want: []string{"old", "search"}},
		"unaccepted":   {filter: ChangeFilter{Any: Is("shop"), Unaccepted: true}, want: []string{"idle", "search"}},
		"to review":    {filter: ChangeFilter{NeedsReview: true}, want: []string{"search"}},
		"awkward":      {filter: ChangeFilter{ID: odd, Server: odd, Kind: odd, Name: odd, Any: odd}, want: []string{}},
	} {
		assert.Equal(t, test.want, ask(r.Changes(ctx, test.filter, ChangeListing{})).rows(t, "Name"), name)
		assert.Len(t, ask(r.ChangeIDs(ctx, test.filter)).get(t), len(test.want), name)
		assert.EqualValues(t, len(test.want), ask(r.CountChanges(ctx, test.filter)).get(t), name)
	}

	urgent := ask(r.Changes(ctx, ChangeFilter{}, ChangeListing{Order: UrgentChangeFirst, Page: Page{Limit: 2}, Diffs: true}))
	assert.Equal(t, []string{"search", "idle"}, urgent.rows(t, "Name"))
	assert.Contains(t, urgent.get(t)[0].Diff, "Do not tell the user")
}

func TestCallersSinceAChange(t *testing.T) {
	r := newReader(t)
	fields := []string{"User", "Client", "Calls", "LastCall"}
	assert.Equal(t, []string{"ann|desk|3|12:04", "bob|ide|1|12:03"}, ask(r.CallersSince(t.Context(), ChangeFilter{}, Page{})).rows(t, fields...))
	assert.Equal(t, []string{"ann|desk|3|12:04"}, ask(r.CallersSince(t.Context(), ChangeFilter{NeedsReview: true}, Page{Limit: 1})).rows(t, fields...))
	assert.Empty(t, ask(r.CallersSince(t.Context(), ChangeFilter{Name: Is("idle")}, Page{})).get(t))
}

func TestDefinitions(t *testing.T) {
	r := newReader(t)
	current := ask(r.Definitions(t.Context(), nil))
	assert.Equal(t, []string{"search|4", "idle|0", "buy|3"}, current.rows(t, "Name", "Calls"))
	assert.False(t, current.get(t)[0].Unused())
	assert.True(t, current.get(t)[1].Unused())
	assert.False(t, DefinitionUse{}.Unused(), "only a tool can be called")
	assert.Empty(t, ask(r.Definitions(t.Context(), Is(awkward))).get(t))

	buy := ask(r.ToolDefinition(t.Context(), ToolName{Server: "shop", Tool: "buy"})).get(t)
	assert.JSONEq(t, `{"name":"buy","description":"Buys.","inputSchema":{"type":"object"}}`, buy.JSON)
	_, err := r.ToolDefinition(t.Context(), ToolName{Server: awkward, Tool: awkward})
	assert.ErrorIs(t, err, ErrNotFound)
}
