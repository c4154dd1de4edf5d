// Package transcript reads Claude Code's transcripts into traces: a turn, with its model calls, tool calls and sub-agents.
// The format is Claude Code's own and changes often; receiver/claudecodereceiver/README.md says what is relied on.
package transcript

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"regexp"
	"time"

	"github.com/go-faster/jx"
	"github.com/hashicorp/golang-lru/v2/simplelru"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/toolspan/toolspan/internal/deliver"
	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/model/pairing"
	"github.com/toolspan/toolspan/internal/process/redact"
	"github.com/toolspan/toolspan/internal/source/emit"
)

const (
	batchRecords = 40_000
	batchBytes   = 64 << 20
	// Of the calls that started agents, this many are remembered, and this many across a restart.
	maxSpawns, savedSpawns = 50_000, 500
)

// Parser implements tail.Parser. It encodes as JSON, which holds the latest calls that started agents.
type Parser struct {
	redactor *redact.Redactor
	user     string
	outbox   *emit.Outbox
	bytes    int
	decoder  jx.Decoder
	line     line
	// unsent are the files with a turn, a response or a call that has not been emitted as it now stands.
	unsent   map[*File]bool
	memories map[string]time.Time
	spawns   *simplelru.LRU[string, spawn]
}

// File is what the parser remembers about one transcript.
type File struct {
	Session, Project, Version string
	// Threads are the main one, under "", and sub-agents by their ids.
	Threads map[string]*thread
	// Open are the tool calls with no result yet, redacted.
	Open []*pairing.Call `json:",omitempty"`
}

// NewParser returns a parser that delivers to sink. Host and user are empty for files that may come from another machine.
func NewParser(sink deliver.Sink, redactor *redact.Redactor, host, user string) *Parser {
	source := emit.Source{Observer: pairing.Observer{SeenBy: mcpspan.ByClaudeCode, Position: mcpspan.AtClient, User: user}, Host: host}
	spawns, _ := simplelru.NewLRU[string, spawn](maxSpawns, nil) // the size is positive
	return &Parser{redactor: redactor, user: user, outbox: emit.NewOutbox(source, sink), unsent: map[*File]bool{}, memories: map[string]time.Time{}, spawns: spawns}
}

var (
	timestamp = regexp.MustCompile(`"timestamp":\s*"(\d[^"]*)"`)
	toolUseID = regexp.MustCompile(`"tool_use_id":\s*"([\w-]+)"`)
)

// Order implements tail.Parser.
func (*Parser) Order(head []byte) string { return Order(head) }

// Order puts a session before the agents that it started.
func Order(head []byte) string {
	if first := timestamp.FindSubmatch(head); first != nil {
		return string(first[1])
	}
	return ""
}

var (
	errNotJSON = errors.New("transcript lines that are no JSON object")
	errNoTime  = errors.New("transcript messages with no RFC 3339 timestamp")
)

// Line implements tail.Parser.
func (p *Parser) Line(path string, file *File, raw []byte, ended bool) error {
	p.bytes += len(raw)
	l := &p.line
	if !l.decode(&p.decoder, raw) {
		// A session that was killed leaves its last line cut.
		if p.oversized(file, raw) || !ended || len(bytes.TrimSpace(raw)) == 0 {
			return nil
		}
		return errNotJSON
	}
	if l.at.IsZero() || l.at.Unix() < 0 {
		if l.kind == "user" || l.kind == "assistant" {
			return errNoTime
		}
		return nil
	}
	switch l.kind {
	case "user", "assistant":
		p.unsent[file] = true
		p.identify(file, l)
		t := p.thread(path, file, l)
		if l.kind == "user" {
			p.fromUser(file, t, l)
		} else {
			p.fromModel(file, t, l)
		}
		t.see(l)
	case "queue-operation":
		p.notified(file, l)
	case "system":
		if t := file.Threads[l.agent]; t != nil && l.subtype == "api_error" {
			p.event(file, t, l, emit.Event{Type: mcpspan.EventAgentError, Severity: plog.SeverityNumberWarn, Text: "A request to the model failed and was retried"})
		}
	}
	return nil
}

// oversized reports whether a line is a result that was too long to read whole, and answers its call.
func (p *Parser) oversized(file *File, raw []byte) bool {
	id := toolUseID.FindSubmatch(raw[:min(len(raw), 4096)])
	if id == nil || !bytes.Contains(raw, []byte(" bytes truncated]...")) {
		return false
	}
	if call := file.take(string(id[1])); call != nil {
		call.Outcome = mcpspan.Answered
		p.outbox.AddCall(call.Server, call)
	}
	return true
}

func (p *Parser) name(text string) string { return p.redactor.Name(text) }

func (p *Parser) identify(file *File, l *line) {
	if l.session != "" && l.session != file.Session {
		file.Session = p.redactor.Session(l.session)
	}
	if l.version != file.Version {
		file.Version = p.name(l.version)
	}
	// The directory changes as the agent works, and the first is where it was started.
	if file.Project == "" {
		if file.Project = p.redactor.Message(l.cwd); !p.redactor.KeepsContent("", "") {
			file.Project = mcpspan.ProjectName(file.Project)
		}
	}
}

func (p *Parser) event(file *File, t *thread, l *line, event emit.Event) {
	// A fork repeats these under another session, and the original tells them.
	if l.copied {
		return
	}
	event.ID = cmp.Or(l.uuid, l.at.String()) + event.ID
	event.Time, event.Server, event.Session, event.TraceID, event.SpanID = l.at, mcpspan.BuiltIn, file.Session, t.Trace, t.Span
	event.Extra = map[string]any{mcpspan.RunID: t.Run, mcpspan.Agent: t.Agent}
	p.outbox.AddEvent(event)
}

func (p *Parser) content(server, tool, text string) string {
	if !p.redactor.KeepsContent(server, tool) {
		return ""
	}
	return p.redactor.Text(text)
}

// Full implements tail.Parser.
func (p *Parser) Full() bool { return p.outbox.Len() >= batchRecords || p.bytes >= batchBytes }

// Deliver implements tail.Parser. What is still going on goes out as it stands, and is replaced later.
func (p *Parser) Deliver(ctx context.Context) error {
	for file := range p.unsent {
		for _, t := range file.Threads {
			p.flush(file, t)
		}
		for _, call := range file.Open {
			p.announce(call)
		}
	}
	clear(p.unsent)
	p.bytes = 0
	return p.outbox.Deliver(ctx)
}

// MarshalJSON saves the latest spawns.
func (p *Parser) MarshalJSON() ([]byte, error) {
	saved, keys := map[string]spawn{}, p.spawns.Keys()
	for _, key := range keys[max(len(keys)-savedSpawns, 0):] {
		saved[key], _ = p.spawns.Peek(key)
	}
	return json.Marshal(saved)
}

// UnmarshalJSON restores them.
func (p *Parser) UnmarshalJSON(data []byte) error {
	var saved map[string]spawn
	err := json.Unmarshal(data, &saved)
	for key, s := range saved {
		p.spawns.Add(key, s)
	}
	return err
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
