package demo

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/toolspan/toolspan/internal/model/contentid"
)

type object = map[string]any

// transcript builds one of Claude Code's transcripts in memory.
type transcript struct {
	session, project, model string
	// agent is the id of a sub-agent. It is empty in a session's main transcript.
	agent string
	// clock is the time of the last line.
	clock time.Time
	text  strings.Builder
}

// newID returns an id with the given prefix. It differs from line to line, and from transcript to transcript.
func (t *transcript) newID(prefix string) string {
	return fmt.Sprintf("%s_%x", prefix, contentid.Span(fmt.Sprint(t.session, t.agent, t.text.Len())))
}

// addLine adds a message a few seconds after the last.
func (t *transcript) addLine(role string, message object) {
	t.clock = t.clock.Add(time.Second + rand.N(3*time.Second)) //nolint:gosec // Sample figures need no secrecy.
	line := object{
		"type":        role,
		"message":     message,
		"uuid":        t.newID("line"),
		"timestamp":   t.clock.UTC(),
		"sessionId":   t.session,
		"agentId":     t.agent,
		"isSidechain": t.agent != "",
		"cwd":         t.project,
		"version":     "2.1.233",
	}
	_ = json.NewEncoder(&t.text).Encode(line) // Plain values that are written to memory cannot fail.
}

// addResponse adds a model's response of one block, with made-up counts of tokens.
//
//nolint:gosec // Sample figures need no secrecy.
func (t *transcript) addResponse(stopReason string, block object) {
	t.addLine("assistant", object{
		"id":          t.newID("msg"),
		"model":       t.model,
		"stop_reason": stopReason,
		"content":     []any{block},
		"usage": object{
			"input_tokens":                20,
			"output_tokens":               200 + rand.IntN(1500),
			"cache_creation_input_tokens": rand.IntN(9000),
			"cache_read_input_tokens":     30_000 + rand.IntN(60_000),
		},
	})
}

func (t *transcript) prompt(text string) { t.addLine("user", object{"content": text}) }

func (t *transcript) reply(text string) {
	t.addResponse("end_turn", object{"type": "text", "text": text})
}

// toolResult is how a tool call ends.
type toolResult struct {
	text   string
	failed bool
}

// startTool adds a tool call, and returns its id for endTool.
func (t *transcript) startTool(name string, input object) string {
	id := t.newID("toolu")
	t.addResponse("tool_use", object{"type": "tool_use", "id": id, "name": name, "input": input})
	return id
}

func (t *transcript) endTool(id string, result toolResult) {
	block := object{"type": "tool_result", "tool_use_id": id, "content": result.text, "is_error": result.failed}
	t.addLine("user", object{"content": []any{block}})
}

func (t *transcript) useTool(name string, input object, result toolResult) {
	id := t.startTool(name, input)
	t.endTool(id, result)
}
