// Package dialect rewrites the MCP spans of any instrumentation with the standard attributes and an outcome.
package dialect

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/toolspan/toolspan/internal/model/attr"
	"github.com/toolspan/toolspan/internal/model/mcpspan"
)

// reading is one span on its way to the standard form.
type reading struct {
	span       ptrace.Span
	attributes pcommon.Map
	resource   pcommon.Map

	receives  bool // the observer got the request, rather than sent it
	blind     bool
	toolError bool
	message   string
	// extra is set on a span that is no observation of its own.
	extra mcpspan.Position
}

// Normalise rewrites the MCP spans of one scope, and leaves other spans alone. Doing it twice changes nothing.
func Normalise(resource pcommon.Resource, scope ptrace.ScopeSpans) {
	candidates := slices.DeleteFunc(pointers(dialects), func(d *dialect) bool {
		_, inResource := resource.Attributes().Get(d.resourceKey)
		inScope := d.scopePrefix != "" && strings.HasPrefix(scope.Scope().Name(), d.scopePrefix)
		return !inScope && !inResource && d.recognise == nil
	})
	for _, span := range scope.Spans().All() {
		d := &standard
		if i := slices.IndexFunc(candidates, func(d *dialect) bool { return d.recognise == nil || d.recognise(span) }); i >= 0 {
			d = candidates[i]
		}
		r := reading{span: span, attributes: span.Attributes(), resource: resource.Attributes()}
		r.normalise(d)
	}
}

func pointers(dialects []dialect) []*dialect {
	all := make([]*dialect, len(dialects))
	for i := range dialects {
		all[i] = &dialects[i]
	}
	return all
}

func (r *reading) normalise(d *dialect) {
	if d == &standard && r.get(mcpspan.Method) == "" {
		return
	}
	// Spans that name their own outcome, as toolspan's do, only have their gaps filled.
	outcome := mcpspan.Outcome(r.get(mcpspan.OutcomeKey))
	kind := r.span.Kind()
	// The conventions let a client add MCP's attributes to its own execute_tool span.
	r.receives = kind != ptrace.SpanKindClient && kind != ptrace.SpanKindProducer &&
		(kind == ptrace.SpanKindServer || !strings.HasPrefix(r.span.Name(), mcpspan.ExecuteTool))
	if d != &standard {
		r.resolve(d.aliases)
	}
	if d.read != nil && !outcome.Known() {
		d.read(r)
	}
	method := r.get(mcpspan.Method)
	if r.extra != "" {
		r.attributes.PutStr(mcpspan.PositionKey, string(r.extra))
	}
	if r.extra != "" || method == "" || strings.HasPrefix(method, "notifications/") {
		return
	}
	r.resolve(standard.aliases)
	r.nameTarget(method)
	r.place(d, method)
	if !outcome.Known() {
		r.blind = r.blind || d.blind&receivers != 0 && r.receives || d.blind&senders != 0 && !r.receives
		r.toolError = r.toolError || d.toolErrorStatus != "" && r.span.Status().Message() == d.toolErrorStatus
		outcome = r.outcome(method)
		r.attributes.PutStr(mcpspan.OutcomeKey, string(outcome))
	}
	if outcome.Failed() {
		r.markFailed(outcome)
	}
}

func (r *reading) resolve(aliases []alias) {
	for _, a := range aliases {
		for _, other := range a.others {
			r.fill(a.standard, r.get(other))
		}
	}
}

// nameTarget finds the tool or prompt in the span's name, where some instrumentations have it alone.
func (r *reading) nameTarget(method string) {
	var key string
	switch method {
	case mcpspan.ToolsCall:
		key = mcpspan.Tool
		r.fill(mcpspan.Operation, mcpspan.ExecuteTool)
	case "prompts/get":
		key = mcpspan.Prompt
	default:
		return
	}
	if _, rest, found := strings.Cut(r.span.Name(), method); found && strings.HasPrefix(rest, " ") {
		r.fill(key, rest[1:])
	}
}

// place says who saw the call, and from where.
func (r *reading) place(d *dialect, method string) {
	initiator := r.get(mcpspan.Initiator)
	if initiator != "client" && initiator != "server" {
		if initiator = "client"; mcpspan.ServerInitiated(method) {
			initiator = "server"
		}
		r.attributes.PutStr(mcpspan.Initiator, initiator)
	}
	position := mcpspan.Position(r.get(mcpspan.PositionKey))
	if position != mcpspan.AtClient && position != mcpspan.AtProxy && position != mcpspan.AtServer {
		switch {
		case d.proxy:
			position = mcpspan.AtProxy
		case r.receives == (initiator == "client"):
			position = mcpspan.AtServer
		default:
			position = mcpspan.AtClient
		}
		r.attributes.PutStr(mcpspan.PositionKey, string(position))
	}
	if position == mcpspan.AtServer || d.proxy {
		r.fill(mcpspan.Server, attr.Text(r.resource, mcpspan.Service))
	}
	r.fill(mcpspan.SeenBy, mcpspan.ByOTLP)
	r.fill(mcpspan.User, attr.Text(r.resource, mcpspan.User))
	r.fill(mcpspan.SessionID, attr.Text(r.resource, mcpspan.SessionID))
	switch transport := r.get(mcpspan.Transport); {
	case transport == "stdio" || transport == "stream":
		r.attributes.PutStr(mcpspan.Transport, mcpspan.Pipe)
	case transport == "sse" || transport == "http" || transport == "" && (d.proxy || r.get(mcpspan.Protocol) == "http"):
		r.attributes.PutStr(mcpspan.Transport, mcpspan.TCP)
	}
}

// outcome claims no more than the span shows.
func (r *reading) outcome(method string) mcpspan.Outcome {
	errorType, failed := r.get(mcpspan.ErrorType), r.span.Status().Code() == ptrace.StatusCodeError
	if code, err := strconv.Atoi(errorType); err == nil && code < 0 {
		r.fill(mcpspan.StatusCode, errorType)
	}
	code := r.get(mcpspan.StatusCode)
	_, notNumber := strconv.Atoi(cmp.Or(code, "-"))
	status, _ := strconv.Atoi(cmp.Or(r.get(mcpspan.HTTPStatus), errorType, "0"))
	switch {
	case notNumber == nil && (code != "0" || failed):
		return mcpspan.RPCError
	case r.toolError || errorType == "tool_error" || errorType == "ToolError":
		return mcpspan.ToolError
	case status >= 400:
		r.fill(mcpspan.HTTPStatus, strconv.Itoa(status))
		return mcpspan.HTTPOutcome(status)
	case failed || errorType != "":
		return mcpspan.Error
	case r.blind && method == mcpspan.ToolsCall:
		return mcpspan.Answered
	}
	return mcpspan.OK
}

// markFailed sets the status and error.type that the standard asks for, with the best message that the span has.
func (r *reading) markFailed(outcome mcpspan.Outcome) {
	if outcome == mcpspan.ToolError {
		r.attributes.PutStr(mcpspan.ErrorType, string(outcome))
	}
	r.fill(mcpspan.ErrorType, outcome.ErrorType(r.get(mcpspan.StatusCode)))
	status := r.span.Status()
	// The C# SDK's message is the result's content list.
	message := cmp.Or(r.message, mcpspan.ErrorText(status.Message()), status.Message(), r.get("mcp.error.message"), mcpspan.ErrorText(r.get(mcpspan.Result)))
	for _, event := range r.span.Events().All() {
		message = cmp.Or(message, attr.Text(event.Attributes(), "exception.message"))
	}
	status.SetCode(ptrace.StatusCodeError)
	status.SetMessage(message)
}

func (r *reading) get(key string) string { return attr.Text(r.attributes, key) }

// fill sets an attribute that has no value yet.
func (r *reading) fill(key, value string) { attr.Fill(r.attributes, key, value) }

// take removes an attribute whose content goes to a standard one, so that it is not stored twice.
func (r *reading) take(key string) string {
	defer r.attributes.Remove(key)
	return r.get(key)
}
