// Package gosdk instruments servers and clients of the official Go SDK, github.com/modelcontextprotocol/go-sdk.
package gosdk

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/model/pairing"
	"github.com/toolspan/toolspan/sdk"
	"github.com/toolspan/toolspan/sdk/internal/observe"
)

// Peer is an *mcp.Server or an *mcp.Client.
type Peer interface {
	AddReceivingMiddleware(...mcp.Middleware)
	AddSendingMiddleware(...mcp.Middleware)
}

// Instrument records every request that a server or a client sends or receives.
// Call it after adding your own middleware, so that the spans cover that too.
func Instrument(peer Peer, options ...sdk.Option) {
	side := pairing.Server
	if _, isClient := peer.(*mcp.Client); isClient {
		side = pairing.Client
	}
	i := &instrumentation{observe.New(side, options), observe.Private(peer, "impl", "Name"), observe.Private(peer, "impl", "Version")}
	peer.AddReceivingMiddleware(i.middleware(false))
	peer.AddSendingMiddleware(i.middleware(true))
}

type instrumentation struct {
	*observe.Observer
	name, version string
}

func (i *instrumentation) middleware(sends bool) mcp.Middleware {
	return func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, request mcp.Request) (result mcp.Result, err error) {
			if strings.HasPrefix(method, "notifications/") {
				return next(ctx, method, request)
			}
			ctx, call := i.start(ctx, method, request, sends)
			defer func() {
				if value := recover(); value != nil {
					call.Fail(mcpspan.Error, call.Panicked(value))
					defer panic(value)
				}
				call.Finish(ctx)
			}()
			result, err = next(ctx, method, request)
			i.identify(call, request.GetSession())
			conclude(ctx, call, result, err, sends)
			if method == "initialize" && err == nil && i.TimesSessions(ctx) {
				go i.timeSession(request.GetSession(), call.Start, call.Protocol)
			}
			return result, err
		}
	}
}

func (i *instrumentation) start(ctx context.Context, method string, request mcp.Request, sends bool) (context.Context, *observe.Call) {
	params := request.GetParams()
	var meta map[string]any
	if !isNil(params) {
		meta = params.GetMeta()
	} else {
		params = nil
	}
	var target string
	var arguments any
	switch p := params.(type) {
	case *mcp.CallToolParamsRaw:
		target, arguments = p.Name, p.Arguments
	case *mcp.CallToolParams:
		target, arguments = p.Name, p.Arguments
	case *mcp.GetPromptParams:
		target, arguments = p.Name, p.Arguments
	}
	var call *observe.Call
	origin := observe.Origin{}
	if sends {
		ctx, call = i.Send(ctx, method, target)
		call.Meta(meta)
		propagate(ctx, request, params)
	} else {
		ctx, call = i.Receive(ctx, method, target, meta)
	}
	if extra := request.GetExtra(); extra == nil {
		origin.Header = observe.HeaderOf(ctx)
	} else if origin.Header = extra.Header; extra.TokenInfo != nil {
		subject, _ := extra.TokenInfo.Extra["sub"].(string)
		origin.Subject = cmp.Or(extra.TokenInfo.UserID, subject)
	}
	call.SetOrigin(ctx, origin)
	call.SetArguments(arguments)
	readLocation(call, params)
	i.identify(call, request.GetSession())
	return ctx, call
}

func isNil(value any) bool {
	v := reflect.ValueOf(value)
	return !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil()
}

func readLocation(call *observe.Call, params mcp.Params) {
	switch p := params.(type) {
	case *mcp.ReadResourceParams:
		call.SetURI(p.URI)
	case *mcp.SubscribeParams:
		call.SetURI(p.URI)
	case *mcp.UnsubscribeParams:
		call.SetURI(p.URI)
	case *mcp.ListToolsParams:
		call.SetCursor(p.Cursor)
	case *mcp.ListPromptsParams:
		call.SetCursor(p.Cursor)
	case *mcp.ListResourcesParams:
		call.SetCursor(p.Cursor)
	case *mcp.ListResourceTemplatesParams:
		call.SetCursor(p.Cursor)
	}
}

// propagate gives the request a copy of its params that carries the trace context, since the caller may share the original.
func propagate(ctx context.Context, request mcp.Request, params mcp.Params) {
	field := reflect.ValueOf(request).Elem().FieldByName("Params")
	if params == nil || !field.CanSet() || reflect.TypeOf(params).Kind() != reflect.Pointer {
		return
	}
	meta := map[string]any{}
	maps.Copy(meta, params.GetMeta())
	if observe.Inject(ctx, meta); len(meta) == 0 {
		return
	}
	copied := reflect.New(reflect.TypeOf(params).Elem())
	copied.Elem().Set(reflect.ValueOf(params).Elem())
	copied.Interface().(mcp.Params).SetMeta(meta)
	field.Set(copied)
}

// identify adds what the session knows. After a handshake it knows more than before.
func (i *instrumentation) identify(call *observe.Call, session mcp.Session) {
	if call.Client != "" && call.Server != "" && call.Protocol != "" {
		return
	}
	switch s := session.(type) {
	case *mcp.ServerSession:
		call.SetServer(i.name, i.version)
		if s == nil {
			return
		}
		call.SetSession(s.ID(), "")
		if handshake := s.InitializeParams(); handshake != nil {
			if call.SetSession("", handshake.ProtocolVersion); handshake.ClientInfo != nil {
				call.SetClient(handshake.ClientInfo.Name, handshake.ClientInfo.Version)
			}
		}
	case *mcp.ClientSession:
		call.SetClient(i.name, i.version)
		if handshake := s.InitializeResult(); handshake != nil {
			if call.SetSession(s.ID(), handshake.ProtocolVersion); handshake.ServerInfo != nil {
				call.SetServer(handshake.ServerInfo.Name, handshake.ServerInfo.Version)
			}
		}
	}
}

func (i *instrumentation) timeSession(session mcp.Session, began time.Time, protocol string) {
	if s, ok := session.(interface{ Wait() error }); ok {
		_ = s.Wait()
		i.SessionEnded(began, protocol)
	}
}

// codeRejected is go-sdk's own mark on a request that its transport could not deliver.
const codeRejected = -32005

func conclude(ctx context.Context, call *observe.Call, result mcp.Result, err error, sends bool) {
	if err == nil && (sends || ctx.Err() == nil) {
		call.Succeed(result, summarise(result))
		return
	}
	var wire *jsonrpc.Error
	switch answered := errors.As(err, &wire); {
	case call.Cancelled(ctx, err):
	case !sends && answered:
		call.Refuse(wire.Code, err.Error())
	case !sends: // the client gets it with code 0
		call.Refuse(0, err.Error())
	case answered && wire.Code != codeRejected:
		call.Refuse(wire.Code, wire.Message)
	case errors.Is(err, mcp.ErrConnectionClosed):
		call.Fail(mcpspan.Disconnected, err.Error())
	default:
		call.Fail(mcpspan.Error, err.Error())
	}
}

func summarise(result mcp.Result) (summary observe.Summary) {
	if isNil(result) {
		return summary
	}
	if asking, ok := result.(interface{ NeedsInput() bool }); ok {
		summary.NeedsInput = asking.NeedsInput()
	}
	switch r := result.(type) {
	case *mcp.CallToolResult:
		structured, _ := r.StructuredContent.(json.RawMessage)
		summary.IsError, summary.Bytes = r.IsError, len(structured)
		for _, block := range r.Content {
			switch b := block.(type) {
			case *mcp.TextContent:
				summary.Text, summary.Bytes = cmp.Or(summary.Text, b.Text), summary.Bytes+len(b.Text)
			case *mcp.ImageContent:
				summary.Bytes += len(b.Data)
			case *mcp.AudioContent:
				summary.Bytes += len(b.Data)
			case *mcp.EmbeddedResource:
				summary.Bytes += size(b.Resource)
			}
		}
	case *mcp.ReadResourceResult:
		for _, contents := range r.Contents {
			summary.Bytes += size(contents)
		}
	}
	return summary
}

func size(contents *mcp.ResourceContents) int {
	if contents == nil {
		return 0
	}
	return len(contents.Text) + len(contents.Blob)
}
