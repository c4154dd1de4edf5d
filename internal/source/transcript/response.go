package transcript

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/toolspan/toolspan/internal/model/attr"
	"github.com/toolspan/toolspan/internal/model/contentid"
	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/source/emit"
)

// response is one model call. Each of its blocks is a line, and only the last is sure to have the final counts.
// The names of its exported fields are a stored format.
type response struct {
	ID string
	// Request is the provider's id of the request.
	Request    string
	Start, End time.Time
	Usage      usage
	Advisors   []usage `json:",omitempty"`

	// unsent is set if it has changed since it was last emitted.
	unsent bool
}

// responseID returns what is the same on every line of one response, and differs for another.
func responseID(line *record) string {
	id := cmp.Or(line.message.id, line.requestID, line.uuid)
	if strings.HasPrefix(id, "msg_") || line.requestID != "" {
		return id
	}
	// One gateway gives every response the same id, so the counts of the input must tell them apart.
	counts := &line.message.usage
	return fmt.Sprintf("%s %s %d %d %d", line.sessionID, id, counts.Input, counts.CacheWrite, counts.CacheRead)
}

// updateResponse adds a line to the thread's response. If it belongs to a new one, the one before is emitted.
func (p *Parser) updateResponse(file *File, thread *thread, line *record) {
	id := p.redactor.Session(responseID(line))
	if thread.Response == nil || thread.Response.ID != id {
		p.emitResponse(file, thread)
		thread.Response = &response{ID: id, Request: p.name(line.requestID), Start: line.at}
		if thread.Asked.Before(line.at) {
			thread.Response.Start = thread.Asked
		}
	}
	current := thread.Response
	if reported := line.message.usage; reported.Output >= current.Usage.Output {
		reported.Model = p.name(line.message.model)
		reported.Speed = p.name(reported.Speed)
		reported.Geography = p.name(reported.Geography)
		current.Usage = reported
	}
	if advisors := line.message.advisors; len(advisors) >= len(current.Advisors) {
		for i := range advisors {
			advisors[i].Model = p.name(advisors[i].Model)
		}
		current.Advisors = advisors
	}
	current.End = later(current.End, line.at)
	current.unsent = true
}

// emitResponse emits a span for the thread's response, and one for each of its advisors, if it has changed.
func (p *Parser) emitResponse(file *File, thread *thread) {
	current := thread.Response
	if current == nil || !current.unsent {
		return
	}
	current.unsent = false
	p.emitModelCall(file, thread, current.ID, current.Request, current.Usage)
	for i, advisor := range current.Advisors {
		p.emitModelCall(file, thread, fmt.Sprintf("%s advisor %d", current.ID, i+1), "", advisor)
	}
}

func (p *Parser) emitModelCall(file *File, thread *thread, id, requestID string, billed usage) {
	ids := emit.IDs{Trace: thread.Trace, Span: contentid.Span(id), Parent: thread.Span}
	span := p.outbox.AddSpan(mcpspan.SpanName(mcpspan.Chat, billed.Model), ids, thread.Response.Start, thread.Response.End)
	span.SetKind(ptrace.SpanKindClient)
	attributes := span.Attributes()
	p.describeThread(attributes, mcpspan.Chat, file, thread)
	attr.Put(attributes, mcpspan.UsageID, id)
	attr.Put(attributes, mcpspan.APIRequest, requestID)
	attr.Put(attributes, mcpspan.Model, billed.Model)
	attr.Put(attributes, mcpspan.Agent, thread.Agent)
	attr.Put(attributes, mcpspan.Speed, billed.Speed)
	attr.Put(attributes, mcpspan.Geography, billed.Geography)
	attributes.PutInt(mcpspan.InputTokens, billed.Input+billed.CacheWrite+billed.CacheRead)
	attributes.PutInt(mcpspan.OutputTokens, billed.Output)
	attributes.PutInt(mcpspan.CacheWriteTokens, billed.CacheWrite)
	attributes.PutInt(mcpspan.CacheReadTokens, billed.CacheRead)
	attributes.PutInt(mcpspan.LongWriteTokens, billed.HourWrite)
	if billed.Searches > 0 {
		attributes.PutInt(mcpspan.WebSearches, billed.Searches)
	}
}
