package demo

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/toolspan/toolspan/internal/model/contentid"
)

const sampleSessions = 45

// setupFiles are what a user might have set up in Claude Code, by path.
var setupFiles = map[string]string{
	"agents/reviewer.md": "---\nname: reviewer\ndescription: Reviews a change for mistakes.\nmodel: haiku\n---\n" +
		"Read the diff, and list what could break.\n",
	"agents/planner.md": "---\nname: planner\ndescription: Breaks a task into steps.\nmodel: sonnet\n---\n" +
		"Write a short plan.\n",
	"commands/release.md":                   "Tag and publish a release.\n",
	"skills/irrigation/SKILL.md":            "---\nname: irrigation\ndescription: Reads the valve schedule.\n---\n",
	"projects/-srv-orchard/memory/notes.md": "The frost alerts are sent from alerts/frost.go.\n",

	"settings.json": `{"hooks":{"PostToolUse":[{"matcher":"Edit","hooks":[{"type":"command","command":"/opt/hooks/format.sh"}]}]}}`,
}

// WriteClaudeHome fills a folder as Claude Code would over a month, with one agent still at work.
func WriteClaudeHome(root string) error {
	files := maps.Clone(setupFiles)
	for n := range sampleSessions {
		maps.Copy(files, newSession(n).files())
	}
	for name, text := range files {
		path := filepath.Join(root, filepath.FromSlash(name))
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			return err
		}
	}
	return nil
}

// session is how one of the sample sessions differs from the others. They all tell the same story.
type session struct {
	id, project, model, agentType string
	start                         time.Time
	// agentReplies is false if the sub-agent's transcript stops short. running says that the session has not ended either.
	agentReplies, running bool
}

// newSession returns the session that is n from the newest. The older they are, the further apart.
func newSession(n int) session {
	s := session{
		id:           fmt.Sprintf("%x", contentid.Trace(strconv.Itoa(n))),
		project:      "/srv/orchard",
		model:        "claude-sonnet-5",
		agentType:    "reviewer",
		start:        time.Now().Add(-time.Minute - time.Duration(n*n)*20*time.Minute),
		agentReplies: n%11 != 0,
		running:      n == 0,
	}
	if n%2 == 1 {
		s.project = "/srv/cider-press"
	}
	if n%3 == 0 {
		s.model = "claude-opus-5"
	}
	if n%4 == 3 {
		s.agentType = "planner"
	}
	return s
}

// files returns the session's main transcript and its sub-agent's, by path.
func (s session) files() map[string]string {
	const task, verdict = "Review the change to alerts/retry.go.", "The change is sound."
	main := &transcript{session: s.id, project: s.project, model: s.model, clock: s.start}
	main.prompt("The frost alert fires twice. Find out why, and have the fix reviewed.")
	main.useTool("Grep", object{"pattern": "sendAlert"}, toolResult{text: "alerts/frost.go:41\nalerts/retry.go:17"})
	main.useTool("mcp__tickets__search", object{"query": "frost alert"}, toolResult{text: "1 ticket: T-0988"})
	main.useTool("Bash", object{"command": "go test ./alerts"}, toolResult{text: "Exit code 1\nFAIL TestAlertIsSentOnce", failed: true})
	agentCall := main.startTool("Agent", object{"subagent_type": s.agentType, "prompt": task})

	agent := &transcript{session: s.id, agent: main.newID("a"), project: s.project, model: "claude-haiku-4-5", clock: main.clock}
	agent.prompt(task)
	agent.useTool("Read", object{"file_path": "alerts/retry.go"}, toolResult{text: "package alerts"})
	if s.agentReplies {
		agent.reply(verdict)
	}

	if !s.running {
		main.clock = agent.clock
		main.endTool(agentCall, toolResult{text: verdict})
		main.reply("The retry sent the alert again after a slow success. It now checks first, and the review found nothing.")
	}
	path := "projects/" + strings.ReplaceAll(s.project, "/", "-") + "/" + s.id
	return map[string]string{
		path + ".jsonl": main.text.String(),
		path + "/subagents/agent-" + agent.agent + ".jsonl": agent.text.String(),
	}
}
