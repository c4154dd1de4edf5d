package demo

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"time"

	"go.opentelemetry.io/collector/config/configtls"
	"go.opentelemetry.io/otel/attribute"

	"github.com/toolspan/toolspan/internal/deliver/otlpclient"
	"github.com/toolspan/toolspan/internal/model/contentid"
	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/model/pairing"
	"github.com/toolspan/toolspan/internal/source/emit"
	"github.com/toolspan/toolspan/internal/source/recorder"
)

// pastCall is a made-up call, and the server that answered it.
type pastCall struct {
	*pairing.Call
	server string
}

// sendHistory gives the charts a made-up week, with some slow hours and one user who hit a rate limit.
func (s Stage) sendHistory(ctx context.Context) error {
	sender, err := otlpclient.NewSender(ctx, "http://"+s.OTLPHTTP, configtls.ClientConfig{}, otlpclient.Token(""))
	if err != nil {
		return err
	}
	now := time.Now()
	batch := emit.NewBatch(emit.Source{Observer: pairing.Observer{SeenBy: mcpspan.ByOTLP, Position: mcpspan.AtServer}})
	for _, past := range append(weekOfCalls(now), rateLimitedBurst(now)...) {
		batch.AddCall(past.server, past.Call)
	}
	traces, logs := batch.Take()
	return sender.Sink().Consume(ctx, traces, logs)
}

//nolint:gosec // Sample figures need no secrecy.
func weekOfCalls(now time.Time) []pastCall {
	const (
		hours = 7 * 24
		// Calls take longer by this factor, from slowFrom hours ago back to slowUntil.
		slowdown, slowFrom, slowUntil = 3, 50, 55
	)
	var calls []pastCall
	for hoursAgo := range hours {
		start := now.Add(-time.Duration(hoursAgo+1) * time.Hour)
		for range callsInHour(start.Hour()) {
			// The lesser of two draws makes the first callers the busiest.
			by := callers[min(rand.IntN(len(callers)), rand.IntN(len(callers)+1))]
			past := makeUpCall(start.Add(rand.N(time.Hour)), pickTool(anyServer), by)
			if hoursAgo >= slowFrom && hoursAgo < slowUntil {
				past.End = past.Start.Add(slowdown * past.End.Sub(past.Start))
			}
			calls = append(calls, past)
		}
	}
	return calls
}

// callsInHour follows a daily wave with some noise, which is highest just after noon.
func callsInHour(hourOfDay int) int {
	const mean, swing, busiestHour = 45, 35, 13
	wave := math.Cos(float64(hourOfDay-busiestHour) * 2 * math.Pi / 24)
	noise := 0.6 + 0.4*rand.Float64() //nolint:gosec // Sample figures need no secrecy.
	return int(mean + swing*wave*noise)
}

// rateLimitedBurst returns the calls of a job that searched until it was refused, some hours ago.
func rateLimitedBurst(now time.Time) []pastCall {
	const total, lastAccepted, interval = 260, 200, 5 * time.Second
	job := caller{user: "nightly-sync", client: "cursor"}
	start := now.Truncate(time.Hour).Add(-5 * time.Hour)
	var calls []pastCall
	for i := range total {
		past := makeUpCall(start.Add(time.Duration(i)*interval), searchTool, job)
		if i > lastAccepted {
			past.Outcome = mcpspan.Error
			past.ErrorMessage = http.StatusText(http.StatusTooManyRequests)
			past.Result = ""
			past.Extra = append(past.Extra, attribute.Int(mcpspan.HTTPStatus, http.StatusTooManyRequests))
		}
		calls = append(calls, past)
	}
	return calls
}

func makeUpCall(start time.Time, t tool, by caller) pastCall {
	took, fails := t.draw()
	// Each caller has one session a day.
	session := fmt.Sprintf("%x", contentid.Span(by.user+start.Format(time.DateOnly)))
	call := &pairing.Call{
		Peers:     pairing.Peers{Client: by.client, ClientVersion: "2.0.3", Session: session},
		Initiator: pairing.Client,
		Method:    mcpspan.ToolsCall,
		Tool:      t.name,
		Start:     start,
		End:       start.Add(took),
		Outcome:   mcpspan.OK,
		Arguments: fmt.Sprintf(`{"query":%q,"page":%d}`, t.query, rand.IntN(60)), //nolint:gosec // Sample figures need no secrecy.
		Result:    t.answer,
		Extra:     []attribute.KeyValue{attribute.String(mcpspan.User, by.user)},
	}
	call.TraceID, call.SpanID = recorder.NewIDs()
	if fails {
		call.Outcome = mcpspan.ToolError
		call.ErrorMessage = t.failure
		call.Result = ""
	}
	if t.server != filesServer {
		call.Extra = append(call.Extra, attribute.String(mcpspan.Transport, mcpspan.TCP))
	}
	return pastCall{Call: call, server: t.server}
}
