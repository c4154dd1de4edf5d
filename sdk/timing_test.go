package sdk_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"
	"golang.org/x/sync/errgroup"

	"github.com/toolspan/toolspan/sdk"
	"github.com/toolspan/toolspan/sdk/gosdk"
)

// chain takes the middleware, so that it can be timed without a transport.
type chain struct{ receiving mcp.Middleware }

func (c *chain) AddReceivingMiddleware(m ...mcp.Middleware) { c.receiving = m[0] }
func (*chain) AddSendingMiddleware(...mcp.Middleware)       {}

// BenchmarkMiddleware compares a recorded call with a bare span that has the same attributes.
func BenchmarkMiddleware(b *testing.B) {
	serverSide, clientSide := mcp.NewInMemoryTransports()
	session, err := mcp.NewServer(&mcp.Implementation{Name: "shop"}, nil).Connect(b.Context(), serverSide, nil)
	require.NoError(b, err)
	client, err := mcp.NewClient(&mcp.Implementation{Name: "cursor", Version: "1"}, nil).Connect(b.Context(), clientSide, nil)
	require.NoError(b, err)
	defer client.Close()
	params := &mcp.CallToolParamsRaw{Name: "search", Arguments: json.RawMessage(`{"query":"pears"}`)}
	request := &mcp.CallToolRequest{Session: session, Params: params}
	for _, load := range [][2]int{{1000, 1}, {1000, 64}, {1_000_000, 1}, {1_000_000, 64}} {
		b.Run(fmt.Sprintf("%dkB-%d-callers", load[0]/1000, load[1]), func(b *testing.B) {
			result := &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: strings.Repeat("x", load[0])}}}
			recorded := func(provider trace.TracerProvider) func() {
				var c chain
				gosdk.Instrument(&c, sdk.WithTracerProvider(provider), sdk.WithServerName("shop"))
				handler := c.receiving(func(context.Context, string, mcp.Request) (mcp.Result, error) { return result, nil })
				return func() { _, _ = handler(b.Context(), "tools/call", request) }
			}
			sample := tracetest.NewSpanRecorder()
			recorded(sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(sample)))()
			attributes := sample.Ended()[0].Attributes()
			provider := sdktrace.NewTracerProvider(sdktrace.WithBatcher(tracetest.NewNoopExporter()))
			tracer := provider.Tracer("bare")
			bare := func() {
				_, span := tracer.Start(b.Context(), "tools/call search",
					trace.WithSpanKind(trace.SpanKindServer), trace.WithAttributes(attributes...))
				span.End()
			}
			var took [2]time.Duration
			paths := [2]func(){bare, recorded(provider)}
			for round := range 20 {
				began := time.Now()
				var callers errgroup.Group
				for range load[1] {
					callers.Go(func() error {
						for range 32_000 / load[1] {
							paths[round%2]()
						}
						return nil
					})
				}
				_ = callers.Wait()
				took[round%2] += time.Since(began)
			}
			b.ReportMetric(float64(took[0])/320_000, "ns-baseline")
			b.ReportMetric(float64(took[1])/float64(took[0]), "x-baseline")
		})
	}
}
