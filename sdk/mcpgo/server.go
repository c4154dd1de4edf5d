// Package mcpgo instruments servers and clients of github.com/mark3labs/mcp-go.
package mcpgo

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/mark3labs/mcp-go/tracing"

	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/model/pairing"
	"github.com/toolspan/toolspan/sdk"
	"github.com/toolspan/toolspan/sdk/internal/observe"
)

// Instrument records every request that a server receives. It keeps the server's hooks, and takes the place of its tracer.
func Instrument(s *server.MCPServer, options ...sdk.Option) {
	t := &tracer{Observer: observe.New(pairing.Server, options), name: observe.Private(s, "name"), version: observe.Private(s, "version")}
	hooks := cmp.Or(s.GetHooks(), &server.Hooks{})
	hooks.AddBeforeAny(func(ctx context.Context, id any, _ mcp.MCPMethod, request any) {
		if s := spanOf(ctx); s != nil {
			s.readRequest(id, request)
		}
	})
	hooks.AddOnSuccess(func(ctx context.Context, _ any, _ mcp.MCPMethod, _, result any) {
		if s := spanOf(ctx); s != nil && !s.call.Cancelled(ctx, nil) {
			s.call.Succeed(result, summarise(result))
		}
	})
	hooks.AddOnError(func(ctx context.Context, _ any, _ mcp.MCPMethod, _ any, err error) {
		// The same hook hears of notifications that could not be sent, which fail no call.
		var refusal interface{ ToJSONRPCError() mcp.JSONRPCError }
		if errors.As(err, &refusal) {
			if s := spanOf(ctx); s != nil && !s.call.Cancelled(ctx, err) {
				s.call.Refuse(int64(refusal.ToJSONRPCError().Error.Code), refusal.ToJSONRPCError().Error.Message)
			}
		}
	})
	hooks.AddOnRegisterSession(func(ctx context.Context, session server.ClientSession) {
		if t.TimesSessions(ctx) {
			t.sessions.Store(session.SessionID(), time.Now())
		}
	})
	hooks.AddOnUnregisterSession(func(_ context.Context, session server.ClientSession) {
		if began, found := t.sessions.LoadAndDelete(session.SessionID()); found {
			t.SessionEnded(began.(time.Time), "")
		}
	})
	for _, option := range []server.ServerOption{server.WithHooks(hooks), server.WithTracer(t), server.WithPropagator(t), server.WithMetaPropagator(t)} {
		option(s)
	}
	s.Use(notePanics)
}

// tracer is the only hook that wraps every request and can replace its context. The other hooks fill its span in.
type tracer struct {
	*observe.Observer
	name, version string
	sessions      sync.Map
}

type (
	metaKey struct{}
	spanKey struct{}
)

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
	if kind != tracing.SpanKindServer { // the library's extra span for each tool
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

type span struct {
	call *observe.Call
	ctx  context.Context //nolint:containedctx // End is given none
}

func spanOf(ctx context.Context) *span {
	s, _ := ctx.Value(spanKey{}).(*span)
	return s
}

func (s *span) readRequest(id, request any) {
	call := s.call
	switch id := id.(type) {
	case float64:
		call.ID.Text = strconv.FormatFloat(id, 'f', -1, 64)
	case int64:
		call.ID.Text = strconv.FormatInt(id, 10)
	case string:
		call.SetRequestID(id)
	}
	switch r := request.(type) {
	case *mcp.CallToolRequest:
		if call.Target(r.Params.Name); r.Params.RawArguments != nil {
			call.SetArguments(r.Params.RawArguments)
		}
	case *mcp.GetPromptRequest:
		call.Target(r.Params.Name)
		call.SetArguments(r.Params.Arguments)
	case *mcp.ReadResourceRequest:
		call.SetURI(r.Params.URI)
	case *mcp.InitializeRequest:
		call.SetClient(r.Params.ClientInfo.Name, r.Params.ClientInfo.Version)
	case *mcp.ListToolsRequest:
		call.SetCursor(string(r.Params.Cursor))
	case *mcp.ListPromptsRequest:
		call.SetCursor(string(r.Params.Cursor))
	case *mcp.ListResourcesRequest:
		call.SetCursor(string(r.Params.Cursor))
	case *mcp.ListResourceTemplatesRequest:
		call.SetCursor(string(r.Params.Cursor))
	}
}

func (*span) SetAttributes(...tracing.Attribute) {}
func (*span) RecordError(error)                  {}

// SetStatus hears of the one refusal that no hook does: an unknown method.
func (s *span) SetStatus(_ tracing.StatusCode, message string) {
	if s.call.Outcome == "" {
		s.call.Refuse(mcp.METHOD_NOT_FOUND, message)
	}
}

func (s *span) End() {
	if s.call.Outcome == "" {
		s.call.Fail(mcpspan.Error, "The handler panicked")
	}
	session := server.ClientSessionFromContext(s.ctx)
	if session != nil && session.SessionID() == "stdio" { // every stdio connection has that id
		s.call.From.Transport = mcpspan.Pipe
	} else if session != nil {
		s.call.SetSession(session.SessionID(), "")
	}
	if known, ok := session.(server.SessionWithClientInfo); ok {
		info := known.GetClientInfo()
		s.call.SetClient(info.Name, info.Version)
	}
	s.call.Finish(s.ctx)
}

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

func summarise(result any) (summary observe.Summary) {
	switch r := result.(type) {
	case *mcp.CreateTaskResult:
		summary.IsTask = true
	case *mcp.GetPromptResult:
		summary.NeedsInput = r.NeedsInput()
	case *mcp.ReadResourceResult:
		summary.NeedsInput = r.NeedsInput()
	case *mcp.CallToolResult:
		if r == nil {
			break
		}
		summary = observe.Summary{IsError: r.IsError, NeedsInput: r.NeedsInput(), Bytes: len(r.RawStructuredContent)}
		for _, block := range r.Content {
			switch b := block.(type) {
			case mcp.TextContent:
				summary.Text, summary.Bytes = cmp.Or(summary.Text, b.Text), summary.Bytes+len(b.Text)
			case mcp.ImageContent:
				summary.Bytes += len(b.Data)
			case mcp.AudioContent:
				summary.Bytes += len(b.Data)
			}
		}
	}
	return summary
}
