package emit

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/toolspan/toolspan/internal/model/attr"
	"github.com/toolspan/toolspan/internal/model/mcpspan"
)

// Event is a fact about a server that is not a call. Its text must be redacted already.
// A parser may save one with its bookmarks, so the names of the fields are a stored format.
type Event struct {
	// ID is the same each time the same fact is read.
	ID string
	// Type is the event's name, such as mcpspan.EventStart.
	Type    string
	Time    time.Time
	Server  string
	Session string
	Text    string
	// OwnName is the name that the server has given itself, and Target is mcpspan.ServerTarget. Either may be unknown.
	OwnName string `json:",omitempty"`
	Target  string `json:",omitempty"`
	// Instance is mcpspan.ServerInstance, if the source knows it.
	Instance string `json:",omitempty"`
	// Severity is info if it is left at zero.
	Severity plog.SeverityNumber
	// Echo marks an event from a log that repeats another log.
	Echo bool
	// TraceID and SpanID are those of the span that it happened in, if any.
	TraceID [16]byte
	SpanID  [8]byte
	// Extra holds further attributes, which must be strings, numbers or bools. An empty string is left out.
	Extra map[string]any
}

// AddEvent adds an event's log record.
func (b *Batch) AddEvent(event Event) {
	record := b.events.AppendEmpty()
	record.SetEventName(event.Type)
	record.SetTimestamp(pcommon.NewTimestampFromTime(event.Time))
	severity := cmp.Or(event.Severity, plog.SeverityNumberInfo)
	record.SetSeverityNumber(severity)
	record.SetSeverityText(strings.ToUpper(severity.String()))
	record.Body().SetStr(event.Text)
	record.SetTraceID(event.TraceID)
	record.SetSpanID(event.SpanID)
	attributes := record.Attributes()
	attr.Put(attributes, mcpspan.RecordID, event.ID)
	attr.Put(attributes, mcpspan.Server, event.Server)
	attr.Put(attributes, mcpspan.ServerAlias, event.OwnName)
	attr.Put(attributes, mcpspan.ServerTarget, event.Target)
	attr.Put(attributes, mcpspan.ServerInstance, event.Instance)
	attr.Put(attributes, mcpspan.SessionID, event.Session)
	attr.Put(attributes, mcpspan.SeenBy, b.source.SeenBy)
	attr.Put(attributes, mcpspan.User, b.source.User)
	if event.Echo {
		attributes.PutBool(mcpspan.Echo, true)
	}
	for _, key := range slices.Sorted(maps.Keys(event.Extra)) {
		if value := event.Extra[key]; value != "" {
			_ = attributes.PutEmpty(key).FromRaw(value) // it fails only for types that Extra may not hold
		}
	}
}
