package mcpgo

import (
	"context"
	"strconv"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/mark3labs/mcp-go/tracing"

	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/sdk/internal/observe"
)

// span is a server's call, in the form that mcp-go's tracing hook wants.
type span struct {
	call *observe.Call
	ctx  context.Context //nolint:containedctx // the library gives End no context
}

type spanKey struct{}

// spanOf returns the span of the request that ctx belongs to, or nil.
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
		call.SetTarget(r.Params.Name)
		if r.Params.RawArguments != nil {
			call.SetArguments(r.Params.RawArguments)
		}
	case *mcp.GetPromptRequest:
		call.SetTarget(r.Params.Name)
		if len(r.Params.Arguments) > 0 {
			call.SetArguments(r.Params.Arguments)
		}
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

func (*span) RecordError(error) {}

// SetStatus hears of the one refusal that no hook does: an unknown method.
func (s *span) SetStatus(_ tracing.StatusCode, message string) {
	if s.call.Outcome == "" {
		s.call.Refuse(mcp.METHOD_NOT_FOUND, message)
	}
}

// End finishes the call. Only a panic gets this far with no hook having given an outcome.
func (s *span) End() {
	if s.call.Outcome == "" {
		s.call.Fail(mcpspan.Error, "The handler panicked")
	}
	session := server.ClientSessionFromContext(s.ctx)
	if session != nil && session.SessionID() == "stdio" { // Every stdio connection has that id, so it names no session.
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
