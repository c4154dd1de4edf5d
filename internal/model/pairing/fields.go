package pairing

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/toolspan/toolspan/internal/model/jsonrpc"
	"github.com/toolspan/toolspan/internal/model/mcpspan"
)

const maxProgress = 32

// name returns a short value, redacted. It is a copy, so that an open call does not hold on to its message.
func (t *Tracker) name(value string) string { return strings.Clone(t.Redactor.Name(value)) }

func (t *Tracker) content(call *Call, value string) string {
	if !t.Redactor.KeepsContent(cmp.Or(t.Name, call.Server), call.Tool) {
		return ""
	}
	return strings.Clone(t.Redactor.Text(value))
}

// ReadRequest fills a call from its request, without opening it.
func (t *Tracker) ReadRequest(call *Call, message jsonrpc.Message) {
	call.ID, call.Method, call.RequestBytes = t.safeID(message.ID), t.name(message.Method), message.Size
	call.ID.Text = strings.Clone(call.ID.Text)
	var target, uri, arguments string
	gjson.Parse(message.Params).ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "name":
			target = value.Str
		case "uri":
			uri = value.Str
		case "arguments":
			arguments = value.Raw
		case "taskId":
			call.TaskID = t.Redactor.Session(t.name(value.Str))
		case "cursor":
			if value.Type == gjson.String {
				call.Cursor = mcpspan.HashCursor(value.Str)
			}
		case "clientInfo":
			t.Peers.Client, t.Peers.ClientVersion = t.identity(value)
		case "_meta":
			t.readMeta(call, value)
		}
		return true
	})
	call.Peers = t.Peers
	switch call.Method {
	case mcpspan.ToolsCall:
		call.Tool = t.name(target)
	case "prompts/get":
		call.Prompt = t.name(target)
	}
	call.URI, call.Arguments = t.content(call, uri), t.content(call, arguments)
}

func (t *Tracker) readMeta(call *Call, meta gjson.Result) {
	carrier := propagation.MapCarrier{}
	meta.ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "traceparent":
			carrier[key.Str] = value.Str
		case "tracestate":
			call.TraceState = t.name(value.Str)
		case mcpspan.MetaToolUseID:
			call.ToolCallID = t.name(value.Str)
		case "progressToken":
			token, _ := jsonrpc.ReadID(value)
			call.ProgressToken = t.safeID(token)
		case mcpspan.MetaProtocol:
			t.Peers.Protocol = t.name(value.Str)
		case mcpspan.MetaClient:
			t.Peers.Client, t.Peers.ClientVersion = t.identity(value)
		}
		return true
	})
	call.continueTrace(trace.SpanContextFromContext(propagation.TraceContext{}.Extract(context.Background(), carrier)))
}

func (t *Tracker) identity(info gjson.Result) (name, version string) {
	return t.name(info.Get("name").Str), t.name(info.Get("version").Str)
}

// ReadResponse fills a call from its response, without ending it.
func (t *Tracker) ReadResponse(call *Call, message jsonrpc.Message) {
	call.ResponseBytes = message.Size
	if message.Failed {
		call.Outcome, call.ErrorCode, call.ErrorMessage = mcpspan.RPCError, t.name(message.Code), t.Redactor.Message(message.Reason)
		return
	}
	call.Outcome = mcpspan.OK
	list, isList := mcpspan.Lists[call.Method]
	handshake := call.Method == "initialize" || call.Method == "server/discover"
	result := gjson.Parse(message.Result)
	result.ForEach(func(key, value gjson.Result) bool {
		switch {
		case key.Str == "serverInfo" && handshake:
			t.Peers.Server, t.Peers.ServerVersion = t.identity(value)
		case key.Str == "protocolVersion" && handshake:
			t.Peers.Protocol = t.name(value.Str)
			call.Protocol = t.Peers.Protocol
		case key.Str == "_meta" && call.Initiator == Client:
			if info := value.Get(gjson.Escape(mcpspan.MetaServer)); info.Exists() {
				t.Peers.Server, t.Peers.ServerVersion = t.identity(info)
			}
		case key.Str == "resultType" && value.Str == "input_required":
			call.Outcome = mcpspan.InputRequired
		case key.Str == "nextCursor" && value.Type == gjson.String:
			call.NextCursor = mcpspan.HashCursor(value.Str)
		case key.Str == list.Field && isList && value.IsArray() && !message.Cut:
			call.Definitions = t.Redactor.Definitions(call.Method, value.Raw, t.Redactor.KeepsContent(cmp.Or(t.Name, t.Peers.Server), ""))
		}
		return true
	})
	call.Server, call.ServerVersion = t.Peers.Server, t.Peers.ServerVersion
	switch {
	case call.Outcome == mcpspan.InputRequired: // its requestState is the server's private matter
		return
	case message.IsError:
		call.Outcome, call.ErrorMessage = mcpspan.ToolError, t.Redactor.Message(mcpspan.ErrorText(message.Result))
	case message.Opaque && call.Method == mcpspan.ToolsCall, t.startsTask(call, result):
		call.Outcome = mcpspan.Answered
	}
	if !isList && !handshake && message.Result != "{}" {
		call.Result = t.content(call, message.Result)
	}
}

// readProgress keeps the first notifications and the latest.
func (t *Tracker) readProgress(call *Call, params gjson.Result, at time.Time) {
	step := Progress{At: at, Done: params.Get("progress").Num, Total: params.Get("total").Num}
	step.Message = t.content(call, t.Redactor.Message(params.Get("message").Str))
	call.Progress = append(call.Progress[:min(len(call.Progress), maxProgress-1)], step)
}
