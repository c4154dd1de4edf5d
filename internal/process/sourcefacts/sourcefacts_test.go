package sourcefacts_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/toolspan/toolspan/internal/model/attr"
	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/process/sourcefacts"
)

func TestMarks(t *testing.T) {
	for name, test := range map[string]struct {
		seenBy, outcome string
		wait, client    string
	}{
		"Claude Code's call":   {seenBy: mcpspan.ByClaudeCode, outcome: "ok", wait: "true", client: "claude-code"},
		"Claude Code's prompt": {seenBy: mcpspan.ByClaudeCode, client: "claude-code"},
		"CAST's row":           {seenBy: mcpspan.ByCAST, client: "claude-code"},
		"a wrapped call":       {seenBy: mcpspan.ByWrap, outcome: "ok"},
		"anyone's record":      {},
	} {
		record := pcommon.NewMap()
		attr.Put(record, mcpspan.SeenBy, test.seenBy)
		attr.Put(record, mcpspan.OutcomeKey, test.outcome)
		span := pcommon.NewMap()
		record.CopyTo(span)

		sourcefacts.MarkSpan(span)
		assert.Equal(t, test.wait, attr.Text(span, mcpspan.IncludesWait), name)
		assert.Empty(t, attr.Text(span, mcpspan.AgentClient), name)
		sourcefacts.MarkRecord(record)
		assert.Equal(t, test.wait, attr.Text(record, mcpspan.IncludesWait), name)
		assert.Equal(t, test.client, attr.Text(record, mcpspan.AgentClient), name)
	}
}
