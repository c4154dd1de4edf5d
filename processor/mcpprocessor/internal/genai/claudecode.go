package genai

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/toolspan/toolspan/internal/model/attr"
	"github.com/toolspan/toolspan/internal/model/mcpspan"
)

// claudeCode begins the names in Claude Code's own OpenTelemetry export.
const claudeCode = "claude_code."

func readClaudeSpan(resource pcommon.Map, name string, span ptrace.Span, executions map[pcommon.SpanID]ptrace.Span) {
	switch attributes := span.Attributes(); name {
	case "llm_request":
		readClaudeUsage(resource, attributes, span.TraceID().String()+span.SpanID().String())
	case "tool":
		// The span itself does not say whether the tool failed. Its child does, and is nearly always in the same batch.
		outcome := mcpspan.Answered
		if execution, found := executions[span.SpanID()]; found {
			if outcome = mcpspan.OK; execution.Status().Code() == ptrace.StatusCodeError || attr.Text(execution.Attributes(), "success") == "false" {
				outcome = mcpspan.ToolError
				span.Status().SetMessage(cmp.Or(execution.Status().Message(), attr.Text(execution.Attributes(), "error")))
			}
		}
		readClaudeTool(resource, attributes, outcome)
	}
}

// NormaliseRecord rewrites one of Claude Code's events, and leaves other log records alone.
func NormaliseRecord(resource pcommon.Map, record plog.LogRecord) {
	attributes := record.Attributes()
	name := cmp.Or(attr.Text(attributes, "event.name"), record.EventName())
	if !strings.HasPrefix(name, claudeCode) && record.Body().Str() != claudeCode+name && attr.Text(resource, mcpspan.Service) != mcpspan.BuiltIn {
		return
	}
	switch name = strings.TrimPrefix(name, claudeCode); name {
	case "api_request":
		readClaudeUsage(resource, attributes, attr.Text(attributes, "session.id")+record.Timestamp().String())
	case "tool_result":
		outcome := mcpspan.OK
		if attr.Text(attributes, "success") == "false" {
			outcome = mcpspan.ToolError
			attr.Fill(attributes, mcpspan.ErrorMessage, cmp.Or(attr.Text(attributes, "error"), attr.Text(attributes, "error_type")))
		}
		readClaudeTool(resource, attributes, outcome)
	case "tool_decision":
		if attr.Text(attributes, "decision") == "reject" {
			readClaudeTool(resource, attributes, mcpspan.Denied)
		}
	default:
		identifyClaude(resource, attributes)
	}
}

func identifyClaude(resource, attributes pcommon.Map) {
	// Its user.id is a random one for each installation.
	attr.Put(attributes, mcpspan.User, attr.Text(attributes, "user.email"))
	attr.Fill(attributes, mcpspan.User, attr.Text(resource, mcpspan.User))
	attr.Fill(attributes, mcpspan.Conversation, attr.Text(attributes, "session.id"))
}

func readClaudeUsage(resource, attributes pcommon.Map, ownID string) {
	text := func(key string) string { return attr.Text(attributes, key) }
	count := func(key string) uint64 { return min(attr.Count(attributes, key), 1<<53) }
	written, read := count("cache_creation_tokens"), count("cache_read_tokens")
	values := [...]uint64{count("input_tokens") + written + read, count("output_tokens"), written, read}
	if values == [len(counts)]uint64{} {
		return
	}
	setCounts(attributes, values)
	request := cmp.Or(text("request_id"), text(mcpspan.ResponseID))
	for _, pair := range [...][2]string{
		{mcpspan.UsageID, cmp.Or(request, ownID)}, {mcpspan.APIRequest, request}, {mcpspan.Model, cmp.Or(text("model"), text(mcpspan.RequestModel))},
		{mcpspan.Speed, text("speed")}, {mcpspan.Agent, text("agent.name")}, {mcpspan.RunID, text("agent_id")},
	} {
		attr.Fill(attributes, pair[0], pair[1])
	}
	identifyClaude(resource, attributes)
}

func readClaudeTool(resource, attributes pcommon.Map, outcome mcpspan.Outcome) {
	text := func(key string) string { return attr.Text(attributes, key) }
	identifyClaude(resource, attributes)
	method, server, tool := mcpspan.ClaudeTool(text("tool_name"))
	if tool == "mcp_tool" { // its name is in the details, if those are switched on
		details := gjson.Parse(text("tool_parameters"))
		method, server, tool = mcpspan.ToolsCall, details.Get("mcp_server_name").Str, details.Get("mcp_tool_name").Str
	}
	for _, pair := range [...][2]string{
		{mcpspan.Method, method}, {mcpspan.Server, server}, {mcpspan.Tool, tool}, {mcpspan.ToolCallID, text("tool_use_id")},
		{mcpspan.OutcomeKey, string(outcome)}, {mcpspan.PositionKey, string(mcpspan.AtClient)}, {mcpspan.Initiator, "client"},
		{mcpspan.SeenBy, mcpspan.ByClaudeCode}, {mcpspan.SessionID, text("session.id")}, {mcpspan.Client, mcpspan.BuiltIn},
	} {
		attr.Fill(attributes, pair[0], pair[1])
	}
}
