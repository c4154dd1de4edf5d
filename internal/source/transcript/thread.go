package transcript

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/toolspan/toolspan/internal/model/attr"
	"github.com/toolspan/toolspan/internal/model/contentid"
	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/source/emit"
)

// maxThreads bounds the sub-agents that one file has under way.
const maxThreads = 64

// thread is the main conversation's current turn, or a sub-agent's run. Either is one span.
type thread struct {
	emit.IDs
	// Run is empty for the main thread, and for the side questions and compactions that are written as agents.
	Run, ParentRun, Agent, Status string `json:",omitempty"`
	Start, End                    time.Time
	// Asked is when the model was last given something, which is the best guess at when its response began.
	Asked    time.Time
	Response *response `json:",omitempty"`
	// Recent are the last lines' ids, by which the sub-agents of early releases are told apart.
	Recent []string `json:",omitempty"`
	Copied bool     `json:",omitempty"`

	unsent bool
}

// spawn is the call that started a sub-agent.
type spawn struct {
	Trace [16]byte
	Span  [8]byte
	Agent string `json:",omitempty"`
	// By is the run that made the call, if a sub-agent did.
	By string `json:",omitempty"`
}

func (t *thread) see(l *line) {
	if t.End, t.unsent = later(t.End, l.at), true; l.kind == "user" {
		t.Asked = l.at
	}
	if l.sidechain && l.agent == "" {
		t.Recent = append(t.Recent[max(len(t.Recent)-15, 0):], l.uuid)
	}
}

// thread returns the thread that a line belongs to, and starts one where the line does.
func (p *Parser) thread(path string, file *File, l *line) *thread {
	key := p.name(l.agent)
	if key == "" && l.sidechain {
		key = file.inlineKey(l)
	}
	t := file.Threads[key]
	if t != nil && (key != "" || !l.startsTurn()) {
		return t
	}
	if t != nil {
		p.flush(file, t)
		p.forget(file, l.at.Add(-24*time.Hour))
	}
	if len(file.Threads) >= maxThreads {
		oldest := slices.MinFunc(slices.Collect(maps.Keys(file.Threads)), func(a, b string) int { return file.Threads[a].End.Compare(file.Threads[b].End) })
		p.flush(file, file.Threads[oldest])
		delete(file.Threads, oldest)
	}
	// A fork keeps its original's times and prompt ids, and nothing else of these lines.
	identity := cmp.Or(key, l.prompt+l.at.String())
	t = &thread{IDs: emit.IDs{Trace: contentid.Trace(identity), Span: contentid.Span(identity)}, Start: l.at, Asked: l.at, Copied: l.copied}
	if key != "" {
		p.adopt(t, path, key, l)
	}
	if file.Threads == nil {
		file.Threads = map[string]*thread{}
	}
	file.Threads[key] = t
	return t
}

func (f *File) inlineKey(l *line) (key string) {
	for name, t := range f.Threads {
		if l.parent != "" && slices.Contains(t.Recent, l.parent) {
			return name
		}
		if l.parent != "" && len(t.Recent) > 0 && (key == "" || t.End.After(f.Threads[key].End)) {
			key = name // its parent was a line of a kind that is not read
		}
	}
	return cmp.Or(key, fmt.Sprintf("inline-%x", contentid.Span(l.uuid)))
}

// adopt puts a sub-agent under the call that started it, by the best link there is.
func (p *Parser) adopt(t *thread, path, id string, l *line) {
	if t.Run = id; strings.HasPrefix(id, "aside_question-") || strings.HasPrefix(id, "acompact-") {
		t.Run, t.Copied = "", true
	}
	var meta gjson.Result
	if sidecar, err := os.Open(strings.TrimSuffix(path, ".jsonl") + metaSuffix); err == nil {
		data, _ := io.ReadAll(io.LimitReader(sidecar, 1<<20))
		meta, _ = gjson.ParseBytes(data[max(strings.IndexByte(string(data), '{'), 0):]), sidecar.Close()
	}
	t.Agent = p.name(meta.Get("agentType").Str)
	for _, key := range []string{meta.Get("toolUseId").Str, id, promptKey(l.session, l.words()), filepath.Base(filepath.Dir(path))} {
		if s, found := p.spawns.Get(key); found {
			t.Trace, t.Parent, t.ParentRun, t.Agent = s.Trace, s.Span, s.By, cmp.Or(t.Agent, s.Agent)
			return
		}
	}
}

func promptKey(session, prompt string) string {
	return fmt.Sprintf("%x", contentid.Span(session+prompt))
}

// flush emits the thread's span and its last response, if they have changed.
func (p *Parser) flush(file *File, t *thread) {
	if p.flushResponse(file, t); !t.unsent {
		return
	}
	t.unsent = false
	agent := t.Agent
	if t.Run == "" {
		agent = mcpspan.BuiltIn
	}
	span := p.span(file, t, mcpspan.InvokeAgent, agent, t.IDs, t.Start, t.End)
	attr.Put(span.Attributes(), mcpspan.Agent, agent)
	attr.Put(span.Attributes(), mcpspan.RunParent, t.ParentRun)
	attr.Put(span.Attributes(), mcpspan.RunStatus, cmp.Or(t.Status, mcpspan.RunRunning))
	if t.Status == mcpspan.RunFailed {
		span.Status().SetCode(ptrace.StatusCodeError)
	}
}

func (p *Parser) span(file *File, t *thread, operation, target string, ids emit.IDs, start, end time.Time) ptrace.Span {
	span := p.outbox.AddSpan(mcpspan.SpanName(operation, target), ids, start, end)
	span.Attributes().EnsureCapacity(18)
	for _, pair := range [...][2]string{
		{mcpspan.Operation, operation}, {mcpspan.Provider, "anthropic"}, {mcpspan.Conversation, file.Session}, {mcpspan.User, p.user},
		{mcpspan.Project, file.Project}, {mcpspan.RunID, t.Run}, {mcpspan.SeenBy, mcpspan.ByClaudeCode},
	} {
		attr.Put(span.Attributes(), pair[0], pair[1])
	}
	if t.Copied {
		span.Attributes().PutBool(mcpspan.Copied, true)
	}
	return span
}

var notification = regexp.MustCompile(`(?s)<task-notification>.*?<task-id>([\w-]+)</task-id>.*?<status>(\w+)</status>`)

// notified reads the news that a background agent has ended.
func (p *Parser) notified(file *File, l *line) {
	for _, match := range notification.FindAllStringSubmatch(l.words(), 100) {
		p.runEnded(file, l, match[1], match[2])
	}
}

func (p *Parser) runEnded(file *File, l *line, id, status string) {
	known := map[string]string{
		"completed": mcpspan.RunCompleted, "failed": mcpspan.RunFailed, "error": mcpspan.RunFailed,
		"killed": mcpspan.RunCancelled, "stopped": mcpspan.RunCancelled, "cancelled": mcpspan.RunCancelled,
	}[status]
	if id != "" && known != "" && !l.copied {
		p.outbox.AddEvent(emit.Event{
			Type: mcpspan.EventRun, Time: l.at, Server: mcpspan.BuiltIn, Session: file.Session,
			Extra: map[string]any{mcpspan.RunID: p.name(id), mcpspan.RunStatus: known},
		})
	}
}
