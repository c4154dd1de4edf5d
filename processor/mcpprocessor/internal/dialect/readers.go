package dialect

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/toolspan/toolspan/internal/model/attr"
	"github.com/toolspan/toolspan/internal/model/mcpspan"
)

func readFastMCP(r *reading) {
	if strings.HasPrefix(r.span.Name(), "delegate ") {
		r.extra = mcpspan.Delegate
		return
	}
	// The key is tool:NAME@VERSION, or the bare name of a tool that was not found.
	if key := r.get("fastmcp.component.key"); r.get(mcpspan.Method) == mcpspan.ToolsCall && !strings.Contains(r.span.Name(), " ") {
		if versioned, found := strings.CutPrefix(key, "tool:"); found {
			key = versioned[:max(strings.LastIndexByte(versioned, '@'), 0)]
		}
		r.fill(mcpspan.Tool, key)
	}
}

func readTraceloop(r *reading) {
	server, named := strings.CutSuffix(r.get("traceloop.workflow.name"), ".mcp")
	switch method, isMethod := strings.CutSuffix(r.span.Name(), ".mcp"); {
	case r.span.Name() == "mcp.server":
		r.extra = mcpspan.Relay
	case r.get("traceloop.span.kind") == "tool":
		if r.receives = named; named {
			r.fill(mcpspan.Server, server)
		}
		r.fill(mcpspan.Method, mcpspan.ToolsCall)
		r.fill(mcpspan.Tool, r.get("traceloop.entity.name"))
		r.fill(mcpspan.Arguments, gjson.Get(r.take("traceloop.entity.input"), "arguments").Raw)
		r.fill(mcpspan.Result, r.take("traceloop.entity.output"))
	case isMethod:
		r.receives = false
		r.fill(mcpspan.Method, method)
	}
}

// readLogfire finds everything in two JSON attributes. On a server, nothing else shows a failure.
func readLogfire(r *reading) {
	r.receives = strings.Contains(r.span.Name(), " handle request")
	if kind := r.get("logfire.span_type"); !r.receives && !strings.HasPrefix(r.span.Name(), "MCP request") || kind != "" && kind != "span" {
		r.attributes.Remove(mcpspan.Method)
		return
	}
	request, response := gjson.Parse(r.take("request")), gjson.Parse(r.take("response"))
	r.fill(mcpspan.Method, request.Get("method").Str)
	r.fill(mcpspan.RequestID, request.Get("id").String())
	r.fill(mcpspan.ResourceURI, request.Get("params.uri").Str)
	if arguments := request.Get("params.arguments"); arguments.IsObject() {
		r.fill(mcpspan.Arguments, arguments.Raw)
	}
	switch r.get(mcpspan.Method) {
	case mcpspan.ToolsCall:
		r.fill(mcpspan.Tool, request.Get("params.name").Str)
	case "prompts/get":
		r.fill(mcpspan.Prompt, request.Get("params.name").Str)
	}
	if code := response.Get("code"); code.Type == gjson.Number && response.Get("message").Exists() {
		r.fill(mcpspan.StatusCode, code.String())
		r.span.Status().SetCode(ptrace.StatusCodeError)
		r.message = response.Get("message").Str
		return
	}
	r.toolError = response.Get("isError").Type == gjson.True
	r.fill(mcpspan.Result, response.Raw)
}

// readAgentgateway sets aside the outbound child, which repeats its parent's attributes.
func readAgentgateway(r *reading) {
	method := r.get(mcpspan.Method)
	if method != "" && (r.span.Kind() == ptrace.SpanKindClient || r.span.Kind() != ptrace.SpanKindServer && strings.HasPrefix(r.span.Name(), method+" ")) {
		r.extra = mcpspan.Relay
	}
}

// readSentry tells the two integrations apart, since only the one for JavaScript reports isError.
func readSentry(r *reading) {
	isError := r.get("mcp.tool.result.is_error")
	language := attr.Text(r.resource, "telemetry.sdk.language")
	python := language == "python" || r.get("sentry.origin") == "auto.ai.mcp" ||
		language == "" && r.get("sentry.origin") == "" && r.get(mcpspan.Server) == ""
	r.receives, r.toolError, r.blind = true, isError == "true", python && isError == ""
	r.gatherArguments(true)
	result := r.take("mcp.tool.result.content")
	var blocks []string
	for i := 0; r.get("mcp.tool.result."+strconv.Itoa(i)+".content") != "" && i < 100; i++ {
		blocks = append(blocks, r.take("mcp.tool.result."+strconv.Itoa(i)+".content"))
	}
	r.fill(mcpspan.Result, cmp.Or(result, strings.Join(blocks, "\n")))
	if r.toolError {
		r.message = r.get(mcpspan.Result)
	}
}

// readMCPGo drops the session id that all of its stdio connections share.
func readMCPGo(r *reading) {
	if r.get(mcpspan.SessionID) == "stdio" {
		r.attributes.Remove(mcpspan.SessionID)
		r.fill(mcpspan.Transport, mcpspan.Pipe)
	}
}

// gatherArguments rebuilds the arguments from one attribute each. Values are JSON text if encoded, and else typed.
func (r *reading) gatherArguments(encoded bool) {
	flat := map[string]any{}
	r.attributes.RemoveIf(func(key string, value pcommon.Value) bool {
		name, found := strings.CutPrefix(key, "mcp.request.argument.")
		if found {
			if flat[name] = value.AsRaw(); encoded && json.Valid([]byte(value.Str())) {
				flat[name] = json.RawMessage(value.Str())
			}
		}
		return found
	})
	arguments := map[string]any{}
	for _, name := range slices.Sorted(maps.Keys(flat)) {
		nest(arguments, name, flat[name], !encoded)
	}
	if data, err := json.Marshal(arguments); err == nil && len(arguments) > 0 {
		r.fill(mcpspan.Arguments, string(data))
	}
}

func nest(object map[string]any, name string, value any, dotted bool) {
	for range 16 {
		first, rest, found := strings.Cut(name, ".")
		inner, isObject := object[first].(map[string]any)
		if !dotted || !found || !isObject && object[first] != nil {
			break
		}
		if !isObject {
			inner = map[string]any{}
			object[first] = inner
		}
		object, name = inner, rest
	}
	object[name] = value
}
