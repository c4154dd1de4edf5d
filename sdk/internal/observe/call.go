package observe

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/model/pairing"
	"github.com/toolspan/toolspan/internal/model/secret"
)

// Call is a request under way. An instrumentation tells it what it knows, and then calls Finish.
// The setters redact what they are given. It is not safe for concurrent use.
type Call struct {
	pairing.Call
	// From is where the call is seen from.
	From         pairing.Observer
	instrumenter *Instrumenter
	span         trace.Span
	namedFor     string          // This is the tool or prompt in the span's name so far.
	sends        bool            // This side sent the request.
	arguments    json.RawMessage // These are read again only if the call fails.
}

// These options are shared, to spare each call an allocation.
var (
	asSender   = []trace.SpanStartOption{trace.WithSpanKind(trace.SpanKindClient)}
	asReceiver = []trace.SpanStartOption{trace.WithSpanKind(trace.SpanKindServer)}
)

// Send starts the span of a request that this side sends. The target is its tool or prompt, if known yet.
func (in *Instrumenter) Send(ctx context.Context, method, target string) (context.Context, *Call) {
	return in.start(ctx, method, target, true, asSender)
}

// Receive starts the span of a request from the other side, under the trace context in its _meta.
func (in *Instrumenter) Receive(ctx context.Context, method, target string, meta map[string]any) (context.Context, *Call) {
	options := asReceiver
	if meta["traceparent"] != nil {
		ambient := trace.SpanContextFromContext(ctx)
		ctx = propagation.TraceContext{}.Extract(ctx, carrier(meta))
		if ambient.IsValid() { // The span that was current, such as the HTTP request's, is no longer the parent, so it is linked.
			options = append(slices.Clip(options), trace.WithLinks(trace.Link{SpanContext: ambient}))
		}
	}
	ctx, c := in.start(ctx, method, target, false, options)
	c.ReadMeta(meta)
	return ctx, c
}

func (in *Instrumenter) start(
	ctx context.Context, method, target string, sends bool, options []trace.SpanStartOption,
) (context.Context, *Call) {
	c := &Call{
		Call:         pairing.Call{Initiator: in.side, Method: in.safeName(method), Start: time.Now()},
		From:         pairing.Observer{SeenBy: mcpspan.BySDK, Position: mcpspan.Position(in.side)},
		instrumenter: in,
		sends:        sends,
	}
	if !sends {
		c.Initiator = in.side.Other()
	}
	c.SetTarget(target)
	c.namedFor = cmp.Or(c.Tool, c.Prompt)
	ctx, c.span = in.tracer.Start(ctx, mcpspan.SpanName(c.Method, c.namedFor), options...)
	return ctx, c
}

// SetTarget names the tool or prompt.
func (c *Call) SetTarget(name string) {
	switch c.Method {
	case mcpspan.ToolsCall:
		c.Tool = c.instrumenter.safeName(name)
	case mcpspan.PromptsGet:
		c.Prompt = c.instrumenter.safeName(name)
	}
}

// ReadMeta reads a request's _meta.
func (c *Call) ReadMeta(meta map[string]any) {
	if len(meta) == 0 {
		return
	}
	c.ToolCallID = c.instrumenter.safeName(carrier(meta).Get(mcpspan.MetaToolUseID))
	c.Protocol = c.instrumenter.safeName(carrier(meta).Get(mcpspan.MetaProtocol))
	if info, ok := meta[mcpspan.MetaClient].(map[string]any); ok {
		c.SetClient(carrier(info).Get("name"), carrier(info).Get("version"))
	}
}

// SetClient names the client, unless the request itself already has.
func (c *Call) SetClient(name, version string) {
	if c.Client == "" {
		c.Client = c.instrumenter.safeName(name)
		c.ClientVersion = c.instrumenter.safeName(version)
	}
}

// SetServer gives the name that the server has for itself.
func (c *Call) SetServer(name, version string) {
	c.Server = c.instrumenter.safeName(name)
	c.ServerVersion = c.instrumenter.safeName(version)
}

// SetSession gives the session's id and protocol version. Either may be empty.
func (c *Call) SetSession(id, protocol string) {
	c.Protocol = cmp.Or(c.Protocol, c.instrumenter.safeName(protocol))
	if id != "" {
		c.Session = c.instrumenter.redactor.Session(id)
	}
}

// SetRequestID gives a request id that is text.
func (c *Call) SetRequestID(id string) { c.ID.Text = c.instrumenter.redactor.Session(id) }

// SetOrigin says where the request came from.
func (c *Call) SetOrigin(ctx context.Context, from Origin) {
	user := from.Subject
	if c.instrumenter.User != nil {
		user = c.instrumenter.User(ctx, from)
	}
	c.From.User = c.instrumenter.redactor.UserFrom(c.instrumenter.UserField, user)
	if len(from.Header) > 0 {
		c.From.Transport = mcpspan.TCP
		if agent := from.Header["User-Agent"]; len(agent) > 0 {
			c.From.Platform = mcpspan.PlatformOf(agent[0])
		}
	}
}

// SetArguments takes the arguments, as JSON or as a value. It keeps only their JSON, since a handler may change a value.
func (c *Call) SetArguments(arguments any) {
	if !c.span.IsRecording() {
		return
	}
	c.arguments = asJSON(arguments)
	c.RequestBytes = int64(len(c.arguments))
	if c.instrumenter.Content {
		c.Call.SetArguments(c.instrumenter.redactor, string(c.arguments))
	}
}

// argumentSecrets returns the secrets in the arguments, which an error message may repeat even where content is off.
func (c *Call) argumentSecrets() *secret.Values {
	secrets := new(secret.Values)
	c.instrumenter.redactor.TextIn(secrets, string(c.arguments))
	return secrets
}

// SetURI takes a resource's URI, which is content.
func (c *Call) SetURI(uri string) {
	if c.instrumenter.Content {
		c.Call.SetURI(c.instrumenter.redactor, uri)
	}
}

// SetCursor takes the cursor of a list request.
func (c *Call) SetCursor(cursor string) {
	if cursor != "" {
		c.Cursor = mcpspan.HashCursor(cursor)
	}
}

// Tracker returns a reader of raw messages, for a connection whose peers are known so far.
func (c *Call) Tracker(peers pairing.Peers) *pairing.Tracker {
	return &pairing.Tracker{Peers: peers, Name: c.instrumenter.Name, Redactor: c.instrumenter.redactor}
}

// attributeLists spares each call the allocation of its span's attributes, which the span copies.
var attributeLists = sync.Pool{New: func() any { return new([]attribute.KeyValue) }}

// Finish ends the span and records the call's duration. A call that was given no outcome counts as an error.
func (c *Call) Finish(ctx context.Context) {
	c.End = time.Now()
	c.Outcome = cmp.Or(c.Outcome, mcpspan.Error)
	if c.span.IsRecording() {
		c.fillSpan()
	}
	c.span.End()
	c.recordDuration(ctx)
}

func (c *Call) fillSpan() {
	if target := cmp.Or(c.Tool, c.Prompt); target != c.namedFor {
		c.span.SetName(mcpspan.SpanName(c.Method, target))
	}
	list := attributeLists.Get().(*[]attribute.KeyValue)
	c.Describe(c.From, c.instrumenter.Name, func(kv attribute.KeyValue) { *list = append(*list, kv) })
	message := c.ErrorMessage
	if c.Outcome.Failed() && !c.instrumenter.Content {
		kind := mcpspan.Failure{Outcome: c.Outcome, Code: c.ErrorCode, Message: message}.Kind()
		*list = append(*list, attribute.String(mcpspan.ErrorKindKey, string(kind)))
		// The conventions ask for a JSON-RPC error's message. Any other is content, such as a tool's result.
		if c.Outcome != mcpspan.RPCError {
			message = ""
		}
	}
	c.span.SetAttributes(*list...)
	clear(*list)
	*list = (*list)[:0]
	attributeLists.Put(list)
	if c.Outcome.Failed() {
		c.span.SetStatus(codes.Error, message)
	}
}
