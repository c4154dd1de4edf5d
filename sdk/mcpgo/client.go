package mcpgo

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/toolspan/toolspan/internal/model/jsonrpc"
	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/model/pairing"
	"github.com/toolspan/toolspan/sdk"
	"github.com/toolspan/toolspan/sdk/internal/observe"
)

// Transport records every request that a client sends or receives: client.NewClient(mcpgo.Transport(t)).
// The client's own tracer hook sees neither tools nor results, so this wraps its transport.
func Transport(inner transport.Interface, options ...sdk.Option) transport.Interface {
	t := &traced{Interface: inner, instrumenter: observe.New(pairing.Client, options), network: mcpspan.Pipe, opened: time.Now()}
	// The client behaves differently over HTTP, which it tells by this interface.
	if connection, isHTTP := inner.(transport.HTTPConnection); isHTTP {
		t.network = mcpspan.TCP
		return tracedHTTP{traced: t, connection: connection}
	}
	return t
}

// traced is a transport that records the requests that pass through it.
type traced struct {
	transport.Interface
	instrumenter *observe.Instrumenter
	network      string
	opened       time.Time
	closing      sync.Once

	mu    sync.Mutex
	peers pairing.Peers // This is what the handshake has told, for the calls after it.
}

// tracedHTTP is a traced transport that is also a transport.HTTPConnection.
type tracedHTTP struct {
	*traced
	connection transport.HTTPConnection
}

func (t tracedHTTP) SetProtocolVersion(version string) { t.connection.SetProtocolVersion(version) }

func (t *traced) SendRequest(ctx context.Context, request transport.JSONRPCRequest) (*transport.JSONRPCResponse, error) {
	return t.record(ctx, request, true, t.Interface.SendRequest)
}

func (t *traced) SetRequestHandler(handler transport.RequestHandler) {
	if inner, ok := t.Interface.(transport.BidirectionalInterface); ok {
		inner.SetRequestHandler(func(ctx context.Context, request transport.JSONRPCRequest) (*transport.JSONRPCResponse, error) {
			return t.record(ctx, request, false, handler)
		})
	}
}

// record passes a request to next, and records it with what comes back.
func (t *traced) record(
	ctx context.Context, request transport.JSONRPCRequest, sends bool, next transport.RequestHandler,
) (*transport.JSONRPCResponse, error) {
	params, err := json.Marshal(request.Params)
	if err != nil {
		return next(ctx, request)
	}
	var call *observe.Call
	if sends {
		ctx, call = t.instrumenter.Send(ctx, request.Method, gjson.GetBytes(params, "name").Str)
		if carrying, changed := withTraceContext(ctx, params); changed {
			params = carrying
			request.Params = json.RawMessage(carrying)
		}
	} else {
		meta, _ := gjson.GetBytes(params, "_meta").Value().(map[string]any)
		ctx, call = t.instrumenter.Receive(ctx, request.Method, "", meta)
	}
	defer call.Finish(ctx)
	known := t.knownPeers()
	tracker := call.Tracker(known)
	tracker.ReadRequest(&call.Call, jsonrpc.Message{
		Method: request.Method,
		ID:     jsonrpc.ID{Text: fmt.Sprint(request.ID.Value())},
		Params: string(params),
		Size:   observe.ArgumentsSize(params),
	})
	call.SetOrigin(ctx, observe.Origin{})
	call.From.Transport = t.network

	response, err := next(ctx, request)
	switch {
	case err != nil || response == nil:
		fail(ctx, call, err)
	case response.Error != nil:
		call.Refuse(int64(response.Error.Code), response.Error.Message)
	default:
		result := string(response.Result)
		isError := gjson.Get(result, "isError").Bool()
		size := observe.ResultSize(request.Method, result)
		tracker.ReadResponse(&call.Call, jsonrpc.Message{Result: result, Size: size, IsError: isError})
	}
	call.SetSession(t.GetSessionId(), "")
	if tracker.Peers != known {
		t.rememberPeers(tracker.Peers)
	}
	return response, err
}

// withTraceContext returns params with the trace context of ctx in their _meta, and reports whether it added any.
func withTraceContext(ctx context.Context, params []byte) (carrying []byte, changed bool) {
	meta := map[string]any{}
	observe.Inject(ctx, meta)
	for key, value := range meta {
		if extended, err := sjson.SetBytes(params, "_meta."+key, value); err == nil {
			params = extended
			changed = true
		}
	}
	return params, changed
}

func (t *traced) knownPeers() pairing.Peers {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.peers
}

func (t *traced) rememberPeers(peers pairing.Peers) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.peers = peers
}

// fail gives an outcome to a call that got no response.
func fail(ctx context.Context, call *observe.Call, err error) {
	if call.Cancelled(ctx, err) {
		return
	}
	switch {
	case errors.Is(err, transport.ErrAuthorizationRequired) || errors.Is(err, transport.ErrOAuthAuthorizationRequired):
		call.Fail(mcpspan.Denied, err.Error())
	case errors.Is(err, transport.ErrTransportClosed):
		call.Fail(mcpspan.Disconnected, err.Error())
	default:
		call.Fail(mcpspan.Error, fmt.Sprint(err))
	}
}

func (t *traced) Close() error {
	t.closing.Do(func() { t.instrumenter.SessionEnded(t.opened, "") })
	return t.Interface.Close()
}

// The client looks for the three optional methods below on its transport, so they are passed through.

func (t *traced) SetConnectionLostHandler(handler func(error)) {
	if inner, ok := t.Interface.(interface{ SetConnectionLostHandler(func(error)) }); ok {
		inner.SetConnectionLostHandler(handler)
	}
}

func (t *traced) RequiresLegacyProtocol() bool {
	inner, ok := t.Interface.(interface{ RequiresLegacyProtocol() bool })
	return ok && inner.RequiresLegacyProtocol()
}

func (t *traced) Stderr() io.Reader {
	if inner, ok := t.Interface.(interface{ Stderr() io.Reader }); ok {
		return inner.Stderr()
	}
	return io.MultiReader()
}
