package web

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.uber.org/zap/zaptest"

	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/model/spantest"
	"github.com/toolspan/toolspan/internal/storage/storetest"
	"github.com/toolspan/toolspan/internal/ui/signin"
)

type with = map[string]any

// awkwardStart is a few days ago, late in a day of UTC, so that other zones' days divide what follows it.
var awkwardStart = time.Now().Truncate(day).Add(-3*day + 18*time.Hour)

// siteOf returns the page of a store of its own, which holds these spans.
func siteOf(t *testing.T, spans ...spantest.Span) http.Handler {
	return siteWith(t, plog.NewLogs(), spans...)
}

// siteWith is siteOf with log records too.
func siteWith(t *testing.T, logs plog.Logs, spans ...spantest.Span) http.Handler {
	t.Parallel()
	for i := range spans {
		spans[i].ID = uint64(i + 1)
	}
	store := storetest.New(t)
	require.NoError(t, store.WriteTraces(t.Context(), spantest.Traces(spans...)))
	require.NoError(t, store.WriteLogs(t.Context(), logs))
	site := &Site{Writer: store.DB, Reader: store.DB, Logger: zaptest.NewLogger(t)}
	config := signin.Config{Proxy: signin.ProxyConfig{UserHeader: "User", Secret: proxySecret}, Admins: []string{admin}}
	gate := signin.NewGate(signin.Settings{Config: config, Token: func() string { return "token" }, Logger: site.Logger})
	return gate.Guard(site.Handler())
}

// tiedCalls have few different durations, names that are empty or differ only in case, and errors that are alike.
func tiedCalls(count int) (spans []spantest.Span) {
	for i := range count {
		span := spantest.Span{
			At:     awkwardStart.Add(time.Duration(i/2) * 77 * time.Second),
			Millis: float64(1 + i*7%3),
			Server: []string{"crm", "crm", "CRM"}[i%3],
			With: with{
				mcpspan.Tool:      []string{"find", "", `""`, "find", "find"}[i%5],
				mcpspan.User:      []string{"ann", "", "bob "}[i/4%3],
				mcpspan.Client:    []string{"desk", ""}[i/7%2],
				mcpspan.SessionID: "s",
				mcpspan.Arguments: fmt.Sprintf(`{"page":%d}`, i%2),
				mcpspan.Untimed:   i%31 == 0,
			},
		}
		if i%4 == 0 {
			span.Outcome = mcpspan.ToolError
			span.Message = []string{fmt.Sprint("order ", i, " is gone"), fmt.Sprint("row ", i, "\nis locked"), ""}[i/8%3]
			span.With[mcpspan.StatusCode] = []any{nil, "429"}[i/24%2]
		}
		spans = append(spans, span)
	}
	return spans
}

// listed is a server's list of tools, each with a description.
func listed(server string, at time.Time, description string, names ...string) spantest.Span {
	var tools []string
	for _, name := range names {
		tools = append(tools, fmt.Sprintf(`{"name":%q,"description":%q,"inputSchema":{"type":"object"}}`, name, description))
	}
	return spantest.Span{At: at, Server: server, With: with{
		mcpspan.Method: "tools/list", mcpspan.Tool: nil, mcpspan.Definitions: "[" + strings.Join(tools, ",") + "]",
	}}
}
