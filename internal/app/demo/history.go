package demo

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"strings"
	"time"

	"go.opentelemetry.io/collector/config/configtls"
	"go.opentelemetry.io/otel/attribute"

	"github.com/toolspan/toolspan/internal/deliver/otlpclient"
	"github.com/toolspan/toolspan/internal/model/contentid"
	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/model/pairing"
	"github.com/toolspan/toolspan/internal/source/emit"
	"github.com/toolspan/toolspan/internal/source/recorder"
	"github.com/toolspan/toolspan/sdk/activity"
)

// sendHistory gives the charts a made-up week, with a slow afternoon and one user who hit a rate limit.
//
//nolint:gosec // sample figures need no secrecy
func (s Stage) sendHistory(ctx context.Context) error {
	batch := emit.NewBatch(emit.Source{Observer: pairing.Observer{SeenBy: mcpspan.ByOTLP, Position: mcpspan.AtServer}})
	add := func(at time.Time, t tool, caller [2]string, slowdown time.Duration) *pairing.Call {
		took, fails := t.draw()
		call := &pairing.Call{
			Peers:     pairing.Peers{Client: caller[1], ClientVersion: "2.0.3", Session: fmt.Sprintf("%x", contentid.Span(caller[0]+at.Format(time.DateOnly)))},
			Initiator: pairing.Client, Method: mcpspan.ToolsCall, Tool: t.name, Start: at, End: at.Add(took * slowdown), Outcome: mcpspan.OK,
			Arguments: fmt.Sprintf(`{"query":%q,"page":%d}`, t.question, rand.IntN(60)), Result: t.answer, Extra: []attribute.KeyValue{attribute.String(mcpspan.User, caller[0])},
		}
		if call.TraceID, call.SpanID = recorder.NewIDs(); fails {
			call.Outcome, call.ErrorMessage, call.Result = mcpspan.ToolError, t.trouble, ""
		}
		if t.server != "files" {
			call.Extra = append(call.Extra, attribute.String(mcpspan.Transport, mcpspan.TCP))
		}
		return call
	}
	now := time.Now()
	for hoursAgo := range 7 * 24 {
		start, slowdown := now.Add(-time.Duration(hoursAgo+1)*time.Hour), time.Duration(1)
		if hoursAgo >= 50 && hoursAgo < 55 {
			slowdown = 3
		}
		for range int(45 + 35*math.Cos(float64(start.Hour()-13)*math.Pi/12)*(0.6+0.4*rand.Float64())) {
			t := pick("")
			batch.AddCall(t.server, add(start.Add(rand.N(time.Hour)), t, callers[min(rand.IntN(len(callers)), rand.IntN(len(callers)+1))], slowdown))
		}
	}
	for i := range 260 {
		call := add(now.Truncate(time.Hour).Add(-5*time.Hour+time.Duration(i)*5*time.Second), tools[0], [2]string{"nightly-sync", "cursor"}, 1)
		if i > 200 {
			call.Outcome, call.ErrorMessage, call.Result = mcpspan.Error, "Too Many Requests", ""
			call.Extra = append(call.Extra, attribute.Int(mcpspan.HTTPStatus, 429))
		}
		batch.AddCall(tools[0].server, call)
	}
	sender, err := otlpclient.NewSender(ctx, "http://"+s.OTLPHTTP, configtls.ClientConfig{}, func() string { return "" })
	if err != nil {
		return err
	}
	traces, logs := batch.Take()
	return sender.Sink().Consume(ctx, traces, logs)
}

func (s Stage) publish(ctx context.Context) error {
	if err := os.Setenv(activity.URLEnv, "http://"+s.Activity); err != nil {
		return err
	}
	var bars strings.Builder
	for i, height := range []int{38, 62, 54, 88, 71} {
		fmt.Fprintf(&bars, `<rect x="%d" y="%d" width="40" height="%d" fill="#5582e8"/>`, 20+56*i, 100-height, height)
	}
	events := activity.New("notebook")
	defer events.Close(ctx)
	events.Publish("tool_search", activity.Fields{"session_id": "harvest", "query": "yield per orchard", "matched_tools": []string{"run_query"}})
	events.Publish("code_failed", activity.Fields{
		"session_id": "harvest", "description": "Load the yields", "code": "yields = read_csv('yeilds.csv')", "success": false, "duration_ms": 48,
		"error": "Traceback (most recent call last):\n  File \"<cell>\", line 1\nFileNotFoundError: yeilds.csv",
	})
	events.Publish("code_executed", activity.Fields{
		"session_id": "harvest", "description": "Plot the yield of each orchard", "code": "yields = read_csv('yields.csv')\nyields.plot.bar()", "stdout": "5 orchards", "success": true, "duration_ms": 412,
		"tool_calls": []any{map[string]any{"tool_name": "run_query", "args": map[string]any{"table": "yields"}, "result": "5 rows", "success": true, "duration_ms": 130}},
		"displays":   []any{map[string]any{"mime_type": "image/svg+xml", "data": `<svg xmlns="http://www.w3.org/2000/svg" width="304" height="110">` + bars.String() + "</svg>"}},
		"artifacts":  []any{map[string]any{"name": "yields.csv", "size_bytes": 2048, "mime_type": "text/csv", "download_url": "https://example.com/yields.csv"}},
	})
	return nil
}
