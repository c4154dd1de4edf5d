// Package sourcefacts takes the attributes of a span or a log record, and adds what follows from the source that saw it.
// After that a record says it for itself, and nothing later has to know the sources.
//
// The mcp processor calls it, and not the sources, because records also come from Claude Code's own export
// and from laptops that run an older release.
package sourcefacts

import (
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/toolspan/toolspan/internal/model/attr"
	"github.com/toolspan/toolspan/internal/model/mcpspan"
)

// MarkSpan marks a call that Claude Code has timed, since its clock starts before it asks for permission.
func MarkSpan(attributes pcommon.Map) {
	if attr.Text(attributes, mcpspan.SeenBy) == mcpspan.ByClaudeCode && attr.Text(attributes, mcpspan.OutcomeKey) != "" {
		attributes.PutBool(mcpspan.IncludesWait, true)
	}
}

// MarkRecord does the same for a record that reports a call, and names the client of one that is part of an agent's session.
func MarkRecord(attributes pcommon.Map) {
	MarkSpan(attributes)
	if isFromClaude(attributes) {
		attributes.PutStr(mcpspan.AgentClient, mcpspan.BuiltIn)
	}
}

// Unmark takes off the marks that another collector's processor will add again.
// One of the first release would count them as part of a record's id, and so store a repeat twice.
func Unmark(attributes pcommon.Map) {
	if isFromClaude(attributes) {
		attributes.RemoveIf(func(key string, _ pcommon.Value) bool {
			return key == mcpspan.IncludesWait || key == mcpspan.AgentClient
		})
	}
}

func isFromClaude(attributes pcommon.Map) bool {
	seenBy := attr.Text(attributes, mcpspan.SeenBy)
	return seenBy == mcpspan.ByClaudeCode || seenBy == mcpspan.ByCAST
}
