// Package gosdk instruments servers and clients of the official Go SDK, github.com/modelcontextprotocol/go-sdk.
// It takes an *mcp.Server or an *mcp.Client, and gives a span and a duration for each request that it sends or receives.
package gosdk

import (
	"cmp"
	"context"
	"maps"
	"reflect"
	"strings"
	"time"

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
	i := &instrumentation{
		Instrumenter: observe.New(side, options),
		name:         observe.PrivateField(peer, "impl", "Name"),
		version:      observe.PrivateField(peer, "impl", "Version"),
	}
	peer.AddReceivingMiddleware(i.middleware(false))
	peer.AddSendingMiddleware(i.middleware(true))
}

type instrumentation struct {
	*observe.Instrumenter
	// name and version are those that the instrumented peer gives itself.
	name, version string
}

// middleware records the requests that the peer sends, or else those that it receives.
func (i *instrumentation) middleware(sends bool) mcp.Middleware {
	return func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, request mcp.Request) (result mcp.Result, err error) {
			if strings.HasPrefix(method, "notifications/") {
				return next(ctx, method, request)
			}
			ctx, call := i.start(ctx, method, request, sends)
			defer func() {
				panicked := recover()
				if panicked != nil {
					call.Fail(mcpspan.Error, call.Panicked(panicked))
				}
				call.Finish(ctx)
				if panicked != nil {
					panic(panicked) // Watching must not change what the program does.
				}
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

// start begins a call with all that its request tells.
func (i *instrumentation) start(ctx context.Context, method string, request mcp.Request, sends bool) (context.Context, *observe.Call) {
	var params mcp.Params
	var meta map[string]any
	if given := request.GetParams(); !isNil(given) {
		params = given
		meta = given.GetMeta()
	}
	target, arguments := targetOf(params)
	var call *observe.Call
	if sends {
		ctx, call = i.Send(ctx, method, target)
		call.ReadMeta(meta)
		propagate(ctx, request, params)
	} else {
		ctx, call = i.Receive(ctx, method, target, meta)
	}
	call.SetOrigin(ctx, originOf(ctx, request))
	call.SetArguments(arguments)
	readLocation(call, params)
	i.identify(call, request.GetSession())
	return ctx, call
}

// targetOf returns the tool or prompt that a request names, and its arguments.
func targetOf(params mcp.Params) (name string, arguments any) {
	switch p := params.(type) {
	case *mcp.CallToolParamsRaw:
		return p.Name, p.Arguments
	case *mcp.CallToolParams:
		return p.Name, p.Arguments
	case *mcp.GetPromptParams:
		if len(p.Arguments) == 0 { // Then none are sent.
			return p.Name, nil
		}
		return p.Name, p.Arguments
	}
	return "", nil
}

// originOf returns the HTTP request that an MCP request came in. Over HTTP+SSE, only sdk.Handler can tell.
func originOf(ctx context.Context, request mcp.Request) observe.Origin {
	extra := request.GetExtra()
	if extra == nil {
		return observe.Origin{Header: observe.HeaderOf(ctx)}
	}
	origin := observe.Origin{Header: extra.Header}
	if extra.TokenInfo != nil {
		subject, _ := extra.TokenInfo.Extra["sub"].(string)
		origin.Subject = cmp.Or(extra.TokenInfo.UserID, subject)
	}
	return origin
}

// isNil also sees a nil pointer inside an interface, which is how go-sdk passes absent params and results.
func isNil(value any) bool {
	v := reflect.ValueOf(value)
	return !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil()
}

// readLocation gives a call its resource's URI, or its place in a list.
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
	observe.Inject(ctx, meta)
	if len(meta) == 0 {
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
		handshake := s.InitializeParams()
		if handshake == nil {
			return
		}
		call.SetSession("", handshake.ProtocolVersion)
		if client := handshake.ClientInfo; client != nil {
			call.SetClient(client.Name, client.Version)
		}
	case *mcp.ClientSession:
		call.SetClient(i.name, i.version)
		handshake := s.InitializeResult()
		if handshake == nil {
			return
		}
		call.SetSession(s.ID(), handshake.ProtocolVersion)
		if server := handshake.ServerInfo; server != nil {
			call.SetServer(server.Name, server.Version)
		}
	}
}

// timeSession waits for a session to end, and records its length.
func (i *instrumentation) timeSession(session mcp.Session, began time.Time, protocol string) {
	if s, ok := session.(interface{ Wait() error }); ok {
		_ = s.Wait()
		i.SessionEnded(began, protocol)
	}
}
