// Package genai rewrites the model calls and agent runs of any instrumentation with the standard attributes.
package genai

import (
	"cmp"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/toolspan/toolspan/internal/model/attr"
	"github.com/toolspan/toolspan/internal/model/mcpspan"
)

// counts lists, for each standard count, its earlier and later names and OpenInference's.
var counts = [...][]string{
	{mcpspan.InputTokens, "gen_ai.usage.prompt_tokens", "llm.token_count.prompt"},
	{mcpspan.OutputTokens, "gen_ai.usage.completion_tokens", "llm.token_count.completion"},
	{mcpspan.CacheWriteTokens, "gen_ai.usage.cache_write.input_tokens", "gen_ai.usage.cache_creation_input_tokens", "llm.token_count.prompt_details.cache_write"},
	{mcpspan.CacheReadTokens, "gen_ai.usage.cache_read_input_tokens", "llm.token_count.prompt_details.cache_read"},
}

// wrappers are the operations whose usage, if they have any, repeats their children's.
var wrappers = []string{mcpspan.InvokeAgent, "create_agent", "invoke_workflow", mcpspan.ExecuteTool}

// Normalise rewrites one scope's spans. Doing it twice changes nothing.
func Normalise(resource pcommon.Map, scope ptrace.ScopeSpans) {
	if scope.Scope().Name() == mcpspan.Scope {
		return
	}
	var billed map[pcommon.SpanID]pcommon.Map
	var executions map[pcommon.SpanID]ptrace.Span
	for _, span := range scope.Spans().All() {
		if span.Name() == claudeCode+"tool.execution" {
			executions = put(executions, span.ParentSpanID(), span)
		}
	}
	for _, span := range scope.Spans().All() {
		attributes := span.Attributes()
		if name, found := strings.CutPrefix(span.Name(), claudeCode); found {
			readClaudeSpan(resource, name, span, executions)
		} else if _, isMCP := attributes.Get(mcpspan.Method); !isMCP && readSpan(resource, span) {
			billed = put(billed, span.SpanID(), attributes)
		}
	}
	// A framework's span around the provider's own reports the same response.
	for _, span := range scope.Spans().All() {
		if parent, found := billed[span.ParentSpanID()]; found && attr.Text(span.Attributes(), mcpspan.UsageID) != "" {
			parent.Remove(mcpspan.UsageID)
		}
	}
}

func put[V any](into map[pcommon.SpanID]V, id pcommon.SpanID, value V) map[pcommon.SpanID]V {
	if into == nil {
		into = map[pcommon.SpanID]V{}
	}
	into[id] = value
	return into
}

// readSpan reports whether the span is a model call.
func readSpan(resource pcommon.Map, span ptrace.Span) bool {
	attributes := span.Attributes()
	text := func(key string) string { return attr.Text(attributes, key) }
	operation, ownID := text(mcpspan.Operation), span.TraceID().String()+span.SpanID().String()
	if operation == mcpspan.InvokeAgent {
		status := mcpspan.RunCompleted
		if span.Status().Code() == ptrace.StatusCodeError {
			status = mcpspan.RunFailed
		}
		attr.Fill(attributes, mcpspan.RunID, ownID)
		attr.Fill(attributes, mcpspan.RunStatus, status)
		identify(resource, attributes)
	}
	if kind := text("openinference.span.kind"); slices.Contains(wrappers, operation) || kind != "" && kind != "LLM" && kind != "EMBEDDING" {
		return false
	}
	var found [len(counts)]uint64
	for i, names := range counts {
		for _, name := range names {
			found[i] = cmp.Or(found[i], attr.Count(attributes, name))
		}
	}
	if found == [len(counts)]uint64{} {
		return false
	}
	// An input below its cached part is Anthropic's own count, which leaves that part out.
	if cached := found[2] + found[3]; found[0] < cached {
		found[0] += cached
	}
	setCounts(attributes, found)
	attr.Fill(attributes, mcpspan.Model, cmp.Or(text(mcpspan.RequestModel), text("llm.model_name")))
	attr.Fill(attributes, mcpspan.Provider, text("gen_ai.system"))
	attr.Fill(attributes, mcpspan.UsageID, cmp.Or(distinct(text(mcpspan.ResponseID)), ownID))
	identify(resource, attributes)
	return true
}

// distinct returns a response's id unless it is too short to be its alone. Local servers count theirs up to 999.
func distinct(id string) string {
	if len(id) < 16 {
		return ""
	}
	return id
}

func setCounts(attributes pcommon.Map, values [len(counts)]uint64) {
	for i, value := range values {
		attributes.PutInt(counts[i][0], int64(value)) //nolint:gosec // each is below 2^55
	}
}

func identify(resource, attributes pcommon.Map) {
	text := func(key string) string { return attr.Text(attributes, key) }
	attr.Fill(attributes, mcpspan.Conversation, text("session.id"))
	attr.Fill(attributes, mcpspan.User, cmp.Or(text("enduser.id"), attr.Text(resource, mcpspan.User)))
	attr.Fill(attributes, mcpspan.Project, attr.Text(resource, mcpspan.Service))
}
