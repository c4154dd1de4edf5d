package forwardexporter

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/model/spantest"
)

type attributes = map[string]any

// sievedBy names the settings under which something leaves: none, content, usage, or both.
func sievedBy(leaves func(*sieve) bool) string {
	var names []string
	for _, c := range []struct {
		name   string
		config Config
	}{
		{name: "none"},
		{name: "content", config: Config{Content: true}},
		{name: "usage", config: Config{Usage: true}},
		{name: "both", config: Config{Content: true, Usage: true}},
	} {
		c.config.Servers = []string{"shop*"}
		if leaves(newSieve(&c.config, "ada")) {
			names = append(names, c.name)
		}
	}
	return strings.Join(names, " ")
}

const (
	always      = "none content usage both"
	withContent = "content both"
	withUsage   = "usage both"
	withBoth    = "both"
	never       = ""
)

func TestWhichSpansLeave(t *testing.T) {
	for _, c := range []struct {
		name string
		with attributes
		want string
	}{
		{name: "a call", want: always},
		{name: "another server's call", with: attributes{mcpspan.Server: "diary"}, want: never},
		{name: "a call under an alias", with: attributes{mcpspan.Server: "diary", mcpspan.ServerAlias: "shop-2"}, want: always},
		{name: "a built-in tool", with: attributes{mcpspan.Method: mcpspan.ExecuteTool}, want: withUsage},
		{name: "a model call", with: attributes{mcpspan.PositionKey: nil, mcpspan.UsageID: "msg_1"}, want: withUsage},
		{name: "an agent's run", with: attributes{mcpspan.PositionKey: nil, mcpspan.Operation: mcpspan.InvokeAgent}, want: withUsage},
		{name: "any other span", with: attributes{mcpspan.PositionKey: nil}, want: never},
	} {
		traces := spantest.Traces(spantest.Span{ID: 1, With: c.with})
		assert.Equal(t, c.want, sievedBy(func(s *sieve) bool { return s.traces(traces).SpanCount() == 1 }), c.name)
	}
}

func TestWhichLogRecordsLeave(t *testing.T) {
	shop := attributes{mcpspan.Server: "shop"}
	for _, c := range []struct {
		event string
		with  attributes
		want  string
	}{
		{event: mcpspan.EventHeartbeat, want: always},
		{event: mcpspan.EventStart, with: shop, want: always},
		{event: mcpspan.EventStart, with: attributes{mcpspan.Server: "diary"}, want: never},
		{event: mcpspan.EventStderr, with: shop, want: withContent},
		{event: "code_executed", with: attributes{mcpspan.Server: "shop", mcpspan.SeenBy: mcpspan.ByActivity}, want: withContent},
		{event: mcpspan.EventRun, want: withUsage},
		{event: mcpspan.EventPrompt, want: withBoth},
		{event: "any other", with: shop, want: never},
	} {
		logs := plog.NewLogs()
		record := logs.ResourceLogs().AppendEmpty().ScopeLogs().AppendEmpty().LogRecords().AppendEmpty()
		record.SetEventName(c.event)
		require.NoError(t, record.Attributes().FromRaw(c.with))
		assert.Equal(t, c.want, sievedBy(func(s *sieve) bool { return s.logs(logs).LogRecordCount() == 1 }), "%s %v", c.event, c.with)
	}
}

func TestWithoutContentOnlyHarmlessAttributesLeave(t *testing.T) {
	const arguments = "gen_ai.tool.call.arguments"
	original := spantest.Traces(spantest.Span{ID: 1, With: attributes{arguments: `{"q":"pears"}`, "app.note": "pears"}})
	leaving := func(config Config) attributes {
		sieved := newSieve(&config, "ada").traces(original)
		return sieved.ResourceSpans().At(0).ScopeSpans().At(0).Spans().At(0).Attributes().AsRaw()
	}

	plain := leaving(Config{})
	assert.NotContains(t, fmt.Sprint(plain), "pears")
	assert.Subset(t, plain, attributes{mcpspan.Tool: "search", mcpspan.User: "ada"})
	assert.Subset(t, leaving(Config{Content: true}), attributes{arguments: `{"q":"pears"}`, "app.note": "pears"}, "the original is whole")
}

func TestOnlyMarksThatTheOtherCollectorCannotDeriveLeave(t *testing.T) {
	for seenBy, leaves := range map[string]bool{mcpspan.ByClaudeCode: false, mcpspan.ByOTLP: true} {
		traces := spantest.Traces(spantest.Span{ID: 1, With: attributes{mcpspan.SeenBy: seenBy, mcpspan.IncludesWait: true}})
		sieved := newSieve(&Config{}, "ada").traces(traces)
		_, found := sieved.ResourceSpans().At(0).ScopeSpans().At(0).Spans().At(0).Attributes().Get(mcpspan.IncludesWait)
		assert.Equal(t, leaves, found, seenBy)
	}
}
