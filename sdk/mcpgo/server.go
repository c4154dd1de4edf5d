// Package mcpgo instruments servers and clients of github.com/mark3labs/mcp-go.
// It takes a server or a client's transport, and gives a span and a duration for each request.
package mcpgo

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/mark3labs/mcp-go/tracing"

	"github.com/toolspan/toolspan/internal/model/pairing"
	"github.com/toolspan/toolspan/sdk"
	"github.com/toolspan/toolspan/sdk/internal/observe"
)

// Instrument records every request that a server receives. It keeps the server's hooks, and takes the place of its tracer.
func Instrument(s *server.MCPServer, options ...sdk.Option) {
	t := &tracer{
		Instrumenter: observe.New(pairing.Server, options),
		name:         observe.PrivateField(s, "name"),
		version:      observe.PrivateField(s, "version"),
	}
	hooks := cmp.Or(s.GetHooks(), &server.Hooks{})
	hooks.AddBeforeAny(onRequest)
	hooks.AddOnSuccess(onSuccess)
	hooks.AddOnError(onError)
	hooks.AddOnRegisterSession(t.onSessionStart)
	hooks.AddOnUnregisterSession(t.onSessionEnd)
	server.WithHooks(hooks)(s)
	server.WithTracer(t)(s)
	server.WithPropagator(t)(s)
	server.WithMetaPropagator(t)(s)
	s.Use(notePanics)
}

func onRequest(ctx context.Context, id any, _ mcp.MCPMethod, request any) {
	if s := spanOf(ctx); s != nil {
		s.readRequest(id, request)
	}
}

func onSuccess(ctx context.Context, _ any, _ mcp.MCPMethod, _, result any) {
	s := spanOf(ctx)
	if s == nil || s.call.Cancelled(ctx, nil) {
		return
	}
	s.call.Succeed(result, summarise(result))
}

func onError(ctx context.Context, _ any, _ mcp.MCPMethod, _ any, err error) {
	// The same hook hears of notifications that could not be sent, which fail no call.
	var refusal interface{ ToJSONRPCError() mcp.JSONRPCError }
	if !errors.As(err, &refusal) {
		return
	}
	s := spanOf(ctx)
	if s == nil || s.call.Cancelled(ctx, err) {
		return
	}
	sent := refusal.ToJSONRPCError().Error
	s.call.Refuse(int64(sent.Code), sent.Message)
}

// tracer is the only hook that wraps every request and can replace its context. The other hooks fill its span in.
type tracer struct {
	*observe.Instrumenter
	name, version string
	sessions      sync.Map // It holds the time.Time at which each open session began, by its id.
}

func (t *tracer) onSessionStart(ctx context.Context, session server.ClientSession) {
	if t.TimesSessions(ctx) {
		t.sessions.Store(session.SessionID(), time.Now())
	}
}

func (t *tracer) onSessionEnd(_ context.Context, session server.ClientSession) {
	if began, found := t.sessions.LoadAndDelete(session.SessionID()); found {
		t.SessionEnded(began.(time.Time), "")
	}
}

type metaKey struct{}

// The tracer is also the server's propagator, since that is the only way to see a request's headers and _meta before Start.
// It puts them in the context, and injects nothing.

func (*tracer) Inject(context.Context, http.Header)                    {}
func (*tracer) InjectMeta(_ context.Context, meta *mcp.Meta) *mcp.Meta { return meta }

func (*tracer) Extract(ctx context.Context, header http.Header) context.Context {
	if len(header) == 0 {
		return ctx
	}
	return observe.WithHeader(ctx, header)
}

func (*tracer) ExtractMeta(ctx context.Context, meta *mcp.Meta) context.Context {
	if meta == nil {
		return ctx
	}
	return context.WithValue(ctx, metaKey{}, meta.AdditionalFields)
}

func (t *tracer) Start(ctx context.Context, name string, kind tracing.SpanKind, _ ...tracing.Attribute) (context.Context, tracing.Span) {
	if kind != tracing.SpanKindServer { // The library starts a second span for each tool, which would count it twice.
		return tracing.NoopTracer().Start(ctx, name, kind)
	}
	meta, _ := ctx.Value(metaKey{}).(map[string]any)
	ctx, call := t.Receive(ctx, strings.TrimPrefix(name, "mcp."), "", meta)
	header := observe.HeaderOf(ctx)
	call.SetServer(t.name, t.version)
	call.SetOrigin(ctx, observe.Origin{Header: header})
	call.SetSession("", header.Get("Mcp-Protocol-Version"))
	s := &span{call: call, ctx: ctx}
	return context.WithValue(ctx, spanKey{}, s), s
}

// notePanics adds a tool's panic to its span, and lets the panic go on.
func notePanics(next server.ToolHandlerFunc) server.ToolHandlerFunc {
	return func(ctx context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		defer func() {
			if value := recover(); value != nil {
				if s := spanOf(ctx); s != nil {
					s.call.Panicked(value)
				}
				panic(value)
			}
		}()
		return next(ctx, request)
	}
}
