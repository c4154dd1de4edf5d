package transcript

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/otel/attribute"

	"github.com/toolspan/toolspan/internal/model/attr"
	"github.com/toolspan/toolspan/internal/model/contentid"
	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/model/pairing"
	"github.com/toolspan/toolspan/internal/source/emit"
)

const (
	interrupted = "[Request interrupted by user"
	rejected    = "The user doesn't want to"
	maxOpen     = 256
)

// words returns the text of a message, without its tools' results.
func (l *line) words() string {
	words := l.text
	for _, b := range l.message.blocks {
		if b.kind == "text" && words != "" {
			words += "\n"
		}
		if b.kind == "text" {
			words += b.text
		}
	}
	return words
}

func (l *line) startsTurn() bool {
	return l.kind == "user" && !l.meta && !strings.HasPrefix(l.words(), interrupted) &&
		!slices.ContainsFunc(l.message.blocks, func(b block) bool { return b.kind == "tool_result" })
}

func (p *Parser) fromUser(file *File, t *thread, l *line) {
	t.Status = ""
	for i := range l.message.blocks {
		if b := &l.message.blocks[i]; b.kind == "tool_result" {
			p.toolResult(file, l, b)
		}
	}
	switch words := l.words(); {
	case strings.HasPrefix(words, interrupted):
		t.Status = mcpspan.RunCancelled
	case strings.HasPrefix(strings.TrimSpace(words), "<task-notification>"):
		p.notified(file, l)
	case words != "" && l.startsTurn():
		p.event(file, t, l, emit.Event{Type: mcpspan.EventPrompt, Text: p.content("", "", words)})
	}
}

func (p *Parser) fromModel(file *File, t *thread, l *line) {
	m := &l.message
	if m.model == "<synthetic>" {
		if l.fault {
			t.Status = mcpspan.RunFailed
			p.event(file, t, l, emit.Event{Type: mcpspan.EventAgentError, Severity: plog.SeverityNumberError, Text: p.redactor.Message(l.words())})
		}
		return
	}
	if t.Status = ""; m.stop == "end_turn" || m.stop == "stop_sequence" {
		t.Status = mcpspan.RunCompleted
	}
	p.respond(file, t, l)
	for i := range m.blocks {
		switch b := &m.blocks[i]; {
		case b.kind == "text" && b.text != "":
			p.event(file, t, l, emit.Event{ID: fmt.Sprint(i), Type: mcpspan.EventReply, Text: p.content("", "", b.text)})
		case b.kind == "tool_use" && b.id != "":
			p.toolUse(file, t, l, b)
		}
	}
}

// response is one model call. Each of its blocks is a line, and only the last is sure to have the final count.
type response struct {
	ID, Request string
	Start, End  time.Time
	Usage       usage
	Advisors    []usage `json:",omitempty"`

	unsent bool
}

func (p *Parser) respond(file *File, t *thread, l *line) {
	m := &l.message
	id := cmp.Or(m.id, l.request, l.uuid)
	// One gateway gives every response the same id.
	if !strings.HasPrefix(id, "msg_") && l.request == "" {
		id = fmt.Sprint(l.session, " ", id, " ", m.usage.Input, m.usage.Write, m.usage.Read)
	}
	if id = p.redactor.Session(id); t.Response == nil || t.Response.ID != id {
		p.flushResponse(file, t)
		t.Response = &response{ID: id, Request: p.name(l.request), Start: l.at}
		if t.Asked.Before(l.at) {
			t.Response.Start = t.Asked
		}
	}
	r := t.Response
	if m.usage.Output >= r.Usage.Output {
		r.Usage = m.usage
		r.Usage.Model, r.Usage.Speed, r.Usage.Geography = p.name(m.model), p.name(m.usage.Speed), p.name(m.usage.Geography)
	}
	if len(m.advisors) >= len(r.Advisors) {
		r.Advisors = m.advisors
		for i := range r.Advisors {
			r.Advisors[i].Model = p.name(r.Advisors[i].Model)
		}
	}
	r.End, r.unsent = later(r.End, l.at), true
}

func (p *Parser) flushResponse(file *File, t *thread) {
	r := t.Response
	if r == nil || !r.unsent {
		return
	}
	r.unsent = false
	for i, u := range append([]usage{r.Usage}, r.Advisors...) {
		id, request := r.ID, r.Request
		if i > 0 {
			id, request = fmt.Sprint(id, " advisor ", i), ""
		}
		span := p.span(file, t, mcpspan.Chat, u.Model, emit.IDs{Trace: t.Trace, Span: contentid.Span(id), Parent: t.Span}, r.Start, r.End)
		span.SetKind(ptrace.SpanKindClient)
		attributes := span.Attributes()
		for _, pair := range [...][2]string{
			{mcpspan.UsageID, id}, {mcpspan.APIRequest, request}, {mcpspan.Model, u.Model}, {mcpspan.Agent, t.Agent}, {mcpspan.Speed, u.Speed}, {mcpspan.Geography, u.Geography},
		} {
			attr.Put(attributes, pair[0], pair[1])
		}
		attributes.PutInt(mcpspan.InputTokens, u.Input+u.Write+u.Read)
		attributes.PutInt(mcpspan.OutputTokens, u.Output)
		attributes.PutInt(mcpspan.CacheWriteTokens, u.Write)
		attributes.PutInt(mcpspan.CacheReadTokens, u.Read)
		attributes.PutInt(mcpspan.LongWriteTokens, u.Long)
		if u.Searches > 0 {
			attributes.PutInt(mcpspan.WebSearches, u.Searches)
		}
	}
}

func (p *Parser) toolUse(file *File, t *thread, l *line, b *block) {
	id := p.redactor.Session(b.id)
	if slices.ContainsFunc(file.Open, func(call *pairing.Call) bool { return call.ToolCallID == id }) {
		return
	}
	call := &pairing.Call{
		Peers:   pairing.Peers{Session: file.Session, Client: mcpspan.BuiltIn, ClientVersion: file.Version},
		TraceID: t.Trace, SpanID: contentid.Span(id), ParentID: t.Span, Initiator: pairing.Client, ToolCallID: id, Run: t.Run,
		Start: l.at, Outcome: mcpspan.Pending, RequestBytes: int64(len(b.input)),
		// A fork gives its last line a new time, so a call that it copied is emitted only with its result.
		Announced: l.copied,
	}
	call.Method, call.Server, call.Tool = mcpspan.ClaudeTool(p.name(b.name))
	call.Arguments = p.content(call.Server, call.Tool, string(b.input))
	if b.name == "Agent" || b.name == "Task" || b.name == "Workflow" {
		input := gjson.ParseBytes(b.input)
		s := spawn{call.TraceID, call.SpanID, p.name(input.Get("subagent_type").Str), t.Run}
		p.spawns.Add(id, s)
		p.spawns.Add(promptKey(l.session, input.Get("prompt").Str), s)
	}
	if file.Open = append(file.Open, call); len(file.Open) > maxOpen {
		p.forget(file, file.Open[0].Start.Add(1))
	}
}

func (f *File) take(id string) *pairing.Call {
	at := slices.IndexFunc(f.Open, func(call *pairing.Call) bool { return call.ToolCallID == id })
	if at < 0 {
		return nil
	}
	call := f.Open[at]
	f.Open = slices.Delete(f.Open, at, at+1)
	return call
}

func (p *Parser) announce(call *pairing.Call) {
	if !call.Announced {
		call.Announced = true
		p.outbox.AddCall(call.Server, call)
	}
}

// forget leaves the calls from before a time as pending.
func (p *Parser) forget(file *File, before time.Time) {
	file.Open = slices.DeleteFunc(file.Open, func(call *pairing.Call) bool {
		if call.Start.Before(before) {
			p.announce(call)
		}
		return call.Start.Before(before)
	})
}

func (p *Parser) toolResult(file *File, l *line, b *block) {
	call := file.take(p.redactor.Session(b.id))
	if call == nil {
		return
	}
	if l.copied { // its time may be the fork's
		call.Extra = []attribute.KeyValue{attribute.Bool(mcpspan.Copied, true)}
	} else {
		call.End = later(call.Start, l.at)
	}
	result := b.text + string(b.content)
	call.Outcome, call.Result, call.ResponseBytes = mcpspan.OK, p.content(call.Server, call.Tool, result), int64(len(result))
	status := l.outcome.status
	if b.failed {
		reason := cmp.Or(b.text, mcpspan.ErrorText(result))
		switch call.ErrorMessage, status = p.redactor.Message(reason), "failed"; {
		case l.denial == "interrupted" || strings.HasPrefix(reason, interrupted):
			call.Outcome, status = mcpspan.Cancelled, "cancelled"
		case l.denial != "" || strings.HasPrefix(reason, rejected):
			call.Outcome, status = mcpspan.Denied, "cancelled"
		default:
			call.Outcome = mcpspan.ToolError
		}
	}
	p.outbox.AddCall(call.Server, call)
	if s, started := p.spawns.Get(call.ToolCallID); started {
		if id := cmp.Or(l.outcome.agent, l.outcome.run); id != "" {
			p.spawns.Add(p.name(id), s)
		}
		p.runEnded(file, l, l.outcome.agent, status)
	}
}
