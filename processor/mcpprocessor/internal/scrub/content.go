package scrub

import (
	"slices"
	"strings"

	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/toolspan/toolspan/internal/mcpspan"
)

// contentKeys and contentPrefixes name the attributes in which the conventions and the known
// instrumentations put arguments, results, prompts, replies, paths and URIs.
var (
	contentKeys = []string{
		mcpspan.Arguments, mcpspan.Result, mcpspan.ResourceURI, mcpspan.ProgressMessage,
		"gen_ai.input.messages", "gen_ai.output.messages", "gen_ai.system_instructions", "gen_ai.prompt", "gen_ai.completion",
		"mcp.tool.arguments", "mcp.response.value", "mcp.logging.message", "mcp.resource.id",
		"traceloop.entity.input", "traceloop.entity.output", "input.value", "output.value", "request", "response", "params",
		"url.full", "url.query", "http.url", "http.query", "http.target", "exception.stacktrace",
		"process.command_line", "process.command_args", "prompt", "user_prompt", "tool_input", "tool_parameters",
	}
	contentPrefixes = []string{
		"mcp.request.argument.", "mcp.tool.result.", "mcp.prompt.result.", "gen_ai.prompt.", "gen_ai.completion.",
		"llm.input_messages", "llm.output_messages", "http.request.header.mcp-param-", "environment.",
	}
)

func isContent(key string) bool {
	return key != mcpspan.Prompt &&
		(slices.Contains(contentKeys, key) || slices.ContainsFunc(contentPrefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) }))
}

// bodyIsMessage reports whether a record's body is kept, short, even when content is not.
func bodyIsMessage(record plog.LogRecord) bool {
	switch record.EventName() {
	case mcpspan.EventStart, mcpspan.EventExit, mcpspan.EventError, mcpspan.EventDropped:
		return true
	case mcpspan.EventStderr, mcpspan.EventStdout:
		return false
	}
	return record.SeverityNumber() >= plog.SeverityNumberError
}
