package demo

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/toolspan/toolspan/internal/model/contentid"
)

type object = map[string]any

// writer writes one sample transcript.
type writer struct {
	strings.Builder
	session, agent, project, model string
	at                             time.Time
}

func (w *writer) id(prefix string) string {
	return fmt.Sprintf("%s_%x", prefix, contentid.Span(fmt.Sprint(w.session, w.agent, w.Len())))
}

//nolint:gosec // sample figures need no secrecy
func (w *writer) line(kind string, message object) {
	w.at = w.at.Add(time.Second + rand.N(3*time.Second))
	if kind == "assistant" {
		message["id"], message["model"] = w.id("msg"), w.model
		message["usage"] = object{"input_tokens": 20, "output_tokens": 200 + rand.IntN(1500), "cache_creation_input_tokens": rand.IntN(9000), "cache_read_input_tokens": 30_000 + rand.IntN(60_000)}
	}
	_ = json.NewEncoder(w).Encode(object{ // to memory
		"type": kind, "message": message, "uuid": w.id("line"), "timestamp": w.at.UTC(), "sessionId": w.session, "agentId": w.agent, "isSidechain": w.agent != "", "cwd": w.project, "version": "2.1.233",
	})
}

func (w *writer) reply(text string) {
	w.line("assistant", object{"stop_reason": "end_turn", "content": []any{object{"type": "text", "text": text}}})
}

// use makes a tool call. Meanwhile runs between the call and its result, and reports whether it has ended.
func (w *writer) use(name string, input object, result string, failed bool, meanwhile func() bool) {
	id := w.id("toolu")
	w.line("assistant", object{"stop_reason": "tool_use", "content": []any{object{"type": "tool_use", "id": id, "name": name, "input": input}}})
	if meanwhile == nil || meanwhile() {
		w.line("user", object{"content": []any{object{"type": "tool_result", "tool_use_id": id, "content": result, "is_error": failed}}})
	}
}

// WriteClaudeHome fills a folder as Claude Code would over a month, with one agent still at work.
func WriteClaudeHome(root string) error {
	files := map[string]string{
		"agents/reviewer.md":                    "---\nname: reviewer\ndescription: Reviews a change for mistakes.\nmodel: haiku\n---\nRead the diff, and list what could break.\n",
		"agents/planner.md":                     "---\nname: planner\ndescription: Breaks a task into steps.\nmodel: sonnet\n---\nWrite a short plan.\n",
		"commands/release.md":                   "Tag and publish a release.\n",
		"skills/irrigation/SKILL.md":            "---\nname: irrigation\ndescription: Reads the valve schedule.\n---\n",
		"projects/-srv-orchard/memory/notes.md": "The frost alerts are sent from alerts/frost.go.\n",
		"settings.json":                         `{"hooks":{"PostToolUse":[{"matcher":"Edit","hooks":[{"type":"command","command":"/opt/hooks/format.sh"}]}]}}`,
	}
	for n := range 45 {
		main := &writer{
			session: fmt.Sprintf("%x", contentid.Trace(fmt.Sprint(n))), project: []string{"/srv/orchard", "/srv/cider-press"}[n%2], model: []string{"claude-opus-5", "claude-sonnet-5"}[min(n%3, 1)],
			at: time.Now().Add(-time.Duration(n*n)*20*time.Minute - time.Minute),
		}
		folder := "projects/" + strings.ReplaceAll(main.project, "/", "-") + "/" + main.session
		main.line("user", object{"content": "The frost alert fires twice. Find out why, and have the fix reviewed."})
		main.use("Grep", object{"pattern": "sendAlert"}, "alerts/frost.go:41\nalerts/retry.go:17", false, nil)
		main.use("mcp__tickets__search", object{"query": "frost alert"}, "1 ticket: T-0988", false, nil)
		main.use("Bash", object{"command": "go test ./alerts"}, "Exit code 1\nFAIL TestAlertIsSentOnce", true, nil)
		const task = "Review the change to alerts/retry.go."
		main.use("Agent", object{"subagent_type": []string{"reviewer", "planner"}[n%4/3], "prompt": task}, "The change is sound.", false, func() bool {
			sub := &writer{session: main.session, agent: main.id("a"), project: main.project, model: "claude-haiku-4-5", at: main.at}
			sub.line("user", object{"content": task})
			if sub.use("Read", object{"file_path": "alerts/retry.go"}, "package alerts", false, nil); n > 0 && n%11 != 0 {
				sub.reply("The change is sound.")
			}
			files[folder+"/subagents/agent-"+sub.agent+".jsonl"], main.at = sub.String(), sub.at
			return n > 0
		})
		if n > 0 {
			main.reply("The retry sent the alert again after a slow success. It now checks first, and the review found nothing.")
		}
		files[folder+".jsonl"] = main.String()
	}
	var errs []error
	for name, text := range files {
		path := filepath.Join(root, filepath.FromSlash(name))
		errs = append(errs, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600))
	}
	return errors.Join(errs...)
}
