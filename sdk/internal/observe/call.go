package observe

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime/debug"
	"strconv"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/toolspan/toolspan/internal/model/jsonrpc"
	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/model/pairing"
)

// Call is a request under way. An instrumentation tells it what it knows, and then ends it.
type Call struct {
	pairing.Call
	From     pairing.Observer
	observer *Observer
	span     trace.Span
	named    string
	sends    bool
}

var (
	asSender   = []trace.SpanStartOption{trace.WithSpanKind(trace.SpanKindClient)}
	asReceiver = []trace.SpanStartOption{trace.WithSpanKind(trace.SpanKindServer)}
)

// Send starts the span of a request that this side sends. The target is its tool or prompt, if known yet.
func (o *Observer) Send(ctx context.Context, method, target string) (context.Context, *Call) {
	return o.start(ctx, method, target, true, asSender)
}

// Receive starts the span of a request from the other side, under the trace context in its _meta.
func (o *Observer) Receive(ctx context.Context, method, target string, meta map[string]any) (context.Context, *Call) {
	options := asReceiver
	if meta["traceparent"] != nil {
		ambient := trace.SpanContextFromContext(ctx)
		if ctx = (propagation.TraceContext{}).Extract(ctx, carrier(meta)); ambient.IsValid() {
			options = append(options[:1:1], trace.WithLinks(trace.Link{SpanContext: ambient}))
		}
	}
	ctx, c := o.start(ctx, method, target, false, options)
	c.Meta(meta)
	return ctx, c
}

func (o *Observer) start(ctx context.Context, method, target string, sends bool, options []trace.SpanStartOption) (context.Context, *Call) {
	c := &Call{observer: o, sends: sends, From: pairing.Observer{SeenBy: mcpspan.BySDK, Position: mcpspan.Position(o.side)}}
	if c.Initiator = o.side; !sends {
		c.Initiator = o.side.Other()
	}
	c.Method, c.Start = o.Short(method), time.Now()
	c.Target(target)
	c.named = cmp.Or(c.Tool, c.Prompt)
	ctx, c.span = o.tracer.Start(ctx, mcpspan.SpanName(c.Method, c.named), options...)
	return ctx, c
}

// Target names the tool or prompt.
func (c *Call) Target(name string) {
	switch c.Method {
	case mcpspan.ToolsCall:
		c.Tool = c.observer.Short(name)
	case "prompts/get":
		c.Prompt = c.observer.Short(name)
	}
}

// Meta reads a request's _meta.
func (c *Call) Meta(meta map[string]any) {
	if len(meta) == 0 {
		return
	}
	c.ToolCallID, c.Protocol = c.observer.Short(carrier(meta).Get(mcpspan.MetaToolUseID)), c.observer.Short(carrier(meta).Get(mcpspan.MetaProtocol))
	if info, ok := meta[mcpspan.MetaClient].(map[string]any); ok {
		c.SetClient(carrier(info).Get("name"), carrier(info).Get("version"))
	}
}

// SetClient names the client, unless the request has.
func (c *Call) SetClient(name, version string) {
	if c.Client == "" {
		c.Client, c.ClientVersion = c.observer.Short(name), c.observer.Short(version)
	}
}

// SetServer gives the name that the server has for itself.
func (c *Call) SetServer(name, version string) {
	c.Server, c.ServerVersion = c.observer.Short(name), c.observer.Short(version)
}

// SetSession gives the session's id and protocol version. Either may be empty.
func (c *Call) SetSession(id, protocol string) {
	if c.Protocol = cmp.Or(c.Protocol, c.observer.Short(protocol)); id != "" {
		c.Session = c.observer.redactor.Session(id)
	}
}

// SetRequestID gives a request id that is text.
func (c *Call) SetRequestID(id string) { c.ID.Text = c.observer.redactor.Session(id) }

// SetOrigin says where the request came from.
func (c *Call) SetOrigin(ctx context.Context, from Origin) {
	user := from.Subject
	if c.observer.User != nil {
		user = c.observer.User(ctx, from)
	}
	c.From.User = c.observer.redactor.UserFrom(c.observer.UserField, user)
	if len(from.Header) > 0 {
		c.From.Transport = mcpspan.TCP
		if agent := from.Header["User-Agent"]; len(agent) > 0 {
			c.From.Platform = mcpspan.PlatformOf(agent[0])
		}
	}
}

// SetArguments takes the arguments. Unless they are JSON already, they are encoded only if content is on.
func (c *Call) SetArguments(arguments any) {
	raw, encoded := arguments.(json.RawMessage)
	if !encoded && arguments != nil && c.observer.Content {
		raw, _ = json.Marshal(arguments) // what cannot be encoded is not sent either
	}
	if c.RequestBytes = int64(len(raw)); c.observer.Content {
		c.Arguments = c.observer.redactor.Text(string(raw))
	}
}

// SetURI takes a resource's URI, which is content.
func (c *Call) SetURI(uri string) {
	if c.observer.Content {
		c.URI = c.observer.redactor.Text(uri)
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
	return &pairing.Tracker{Peers: peers, Name: c.observer.Name, Redactor: c.observer.redactor}
}

// Summary is what can be told of a result without encoding it.
type Summary struct {
	IsError, NeedsInput, IsTask bool
	// Text is the first text block, and Bytes the size of all blocks.
	Text  string
	Bytes int
}

// Succeed takes a result. It is encoded only if content is on, or if it holds definitions or a handshake.
func (c *Call) Succeed(result any, summary Summary) {
	if _, isList := mcpspan.Lists[c.Method]; c.span.IsRecording() && (c.observer.Content || isList || c.Method == "initialize" || c.Method == "server/discover") {
		if raw, err := json.Marshal(result); err == nil {
			tracker := c.Tracker(c.Peers)
			tracker.ReadResponse(&c.Call, jsonrpc.Message{Result: string(raw), Size: int64(len(raw))})
		}
	} else {
		c.ResponseBytes = int64(summary.Bytes)
	}
	switch {
	case summary.NeedsInput:
		c.Outcome, c.Result = mcpspan.InputRequired, ""
	case summary.IsError:
		c.Outcome, c.ErrorMessage = mcpspan.ToolError, c.observer.redactor.Message(summary.Text)
	case summary.IsTask:
		c.Outcome = mcpspan.Answered
	default:
		c.Outcome = mcpspan.OK
	}
}

// Refuse takes a JSON-RPC error.
func (c *Call) Refuse(code int64, message string) {
	c.Fail(mcpspan.RPCError, message)
	c.ErrorCode = strconv.FormatInt(code, 10)
}

// Fail takes any other failure.
func (c *Call) Fail(outcome mcpspan.Outcome, message string) {
	c.Outcome, c.ErrorMessage = outcome, c.observer.redactor.Message(message)
}

// Cancelled reports whether the call's context has ended, and if so makes that its outcome.
func (c *Call) Cancelled(ctx context.Context, err error) bool {
	if ctx.Err() == nil && (!c.sends || !errors.Is(err, context.DeadlineExceeded)) {
		return false
	}
	if c.Method == "subscriptions/listen" { // it has no other way to end
		c.Outcome = mcpspan.OK
	} else {
		c.Fail(mcpspan.Cancelled, cmp.Or(ctx.Err(), err).Error())
	}
	return true
}

// Panicked records a panic's value and stack, and returns the message. It is safe on any goroutine.
func (c *Call) Panicked(value any) string {
	message := c.observer.redactor.Message(fmt.Sprint("panic: ", value))
	c.span.AddEvent("exception", trace.WithAttributes(attribute.String("exception.type", "panic"),
		attribute.String("exception.message", message), attribute.String("exception.stacktrace", c.observer.redactor.Text(string(debug.Stack())))))
	return message
}

var scratch = sync.Pool{New: func() any { return new([]attribute.KeyValue) }}

// Finish ends the span and records the call's duration.
func (c *Call) Finish(ctx context.Context) {
	c.End, c.Outcome = time.Now(), cmp.Or(c.Outcome, mcpspan.Error)
	if c.span.IsRecording() {
		if target := cmp.Or(c.Tool, c.Prompt); target != c.named {
			c.span.SetName(mcpspan.SpanName(c.Method, target))
		}
		list := scratch.Get().(*[]attribute.KeyValue)
		c.Describe(c.From, c.observer.Name, func(kv attribute.KeyValue) { *list = append(*list, kv) })
		c.span.SetAttributes(*list...)
		clear(*list)
		*list = (*list)[:0]
		scratch.Put(list)
		if c.Outcome.Failed() {
			c.span.SetStatus(codes.Error, c.ErrorMessage)
		}
	}
	c.span.End()
	histogram := c.observer.received
	if c.sends {
		histogram = c.observer.sent
	}
	if !histogram.Enabled(ctx) {
		return
	}
	var dimensions []attribute.KeyValue
	c.Describe(c.From, "", func(kv attribute.KeyValue) {
		switch kv.Key {
		case mcpspan.Method, mcpspan.Tool, mcpspan.Prompt, mcpspan.Operation, mcpspan.ErrorType, mcpspan.StatusCode, mcpspan.ProtocolVersion, mcpspan.Transport:
			dimensions = append(dimensions, kv)
		}
	})
	histogram.Record(ctx, c.End.Sub(c.Start).Seconds(), metric.WithAttributes(dimensions...))
}

// Inject writes the trace context of ctx into a _meta.
func Inject(ctx context.Context, meta map[string]any) {
	propagation.TraceContext{}.Inject(ctx, carrier(meta))
}

// carrier reads and writes the text members of a JSON object.
type carrier map[string]any

func (c carrier) Get(key string) string {
	text, _ := c[key].(string)
	return text
}

func (c carrier) Set(key, value string) { c[key] = value }
func (carrier) Keys() []string          { return nil }
