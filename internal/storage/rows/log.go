package rows

import (
	"cmp"
	"slices"
	"time"

	"github.com/zeebo/xxh3"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/toolspan/toolspan/internal/model/attr"
	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/process/content"
	"github.com/toolspan/toolspan/internal/process/recordid"
	"github.com/toolspan/toolspan/internal/storage/table"
)

// Log is a row of the table logs.
type Log struct {
	Origin
	Time                  time.Time
	ID, Version           uint64
	Type, Server          string
	Session, User, SeenBy string
	// Instance is the run of the server that the record is of, if its observer knows.
	Instance string
	// Owner is part of the key, so that one person's record never replaces another's.
	Owner              string
	Body, SeverityText string
	Severity           uint8
	TraceID            string
	SpanID             uint64
	// AgentClient is the program whose session the record is part of, if that is an agent's.
	AgentClient string
	// Attributes is JSON.
	Attributes string
	// Echo marks a record from a log that repeats another log.
	Echo bool
	// Unique says that ID alone tells which record this is, even if its Time differs. It is not stored.
	Unique bool
}

// LogKeyColumns say which row of the table logs a row replaces.
var LogKeyColumns = []table.Column[Log]{
	table.Time("time", func(l *Log) *time.Time { return &l.Time }),
	table.Number("id", func(l *Log) *uint64 { return &l.ID }),
	table.Label("owner", func(l *Log) *string { return &l.Owner }),
}

// LogColumns are all those that a writer sets.
var LogColumns = slices.Concat(LogKeyColumns, []table.Column[Log]{
	table.Number("version", func(l *Log) *uint64 { return &l.Version }),
	table.Flag("echo", func(l *Log) *bool { return &l.Echo }),
	table.Label("type", func(l *Log) *string { return &l.Type }),
	table.Label("server", func(l *Log) *string { return &l.Server }),
	table.Text("session", func(l *Log) *string { return &l.Session }),
	table.Text("instance", func(l *Log) *string { return &l.Instance }),
	table.Label("user", func(l *Log) *string { return &l.User }),
	table.Label("host", func(l *Log) *string { return &l.ResourceHost }),
	table.Label("observer", func(l *Log) *string { return &l.SeenBy }),
	table.Label("agent_client", func(l *Log) *string { return &l.AgentClient }),
	table.Text("body", func(l *Log) *string { return &l.Body }),
	table.Field("severity_number", "UInt8", func(l *Log) *uint8 { return &l.Severity }),
	table.Label("severity_text", func(l *Log) *string { return &l.SeverityText }),
	table.Text("trace_id", func(l *Log) *string { return &l.TraceID }),
	table.Number("span_id", func(l *Log) *uint64 { return &l.SpanID }),
	table.Text("attributes", func(l *Log) *string { return &l.Attributes }),
}, table.Within(originColumns, func(l *Log) *Origin { return &l.Origin }))

// Logs returns a row for each record, but for heartbeats and reports of runs, which have tables of their own.
func Logs(logs plog.Logs) []*Log {
	all := make([]*Log, 0, logs.LogRecordCount())
	for _, resource := range logs.ResourceLogs().All() {
		for _, scope := range resource.ScopeLogs().All() {
			ids := recordid.NewSeries(resource.Resource(), scope.Scope())
			all = appendLogs(all, newOrigin(resource.Resource(), scope.Scope()), ids, scope.LogRecords())
		}
	}
	return all
}

func appendLogs(all []*Log, origin Origin, ids *recordid.Series, records plog.LogRecordSlice) []*Log {
	for _, record := range records.All() {
		if name := record.EventName(); name == mcpspan.EventHeartbeat || name == mcpspan.EventRun {
			continue
		}
		row := newLog(record, origin)
		if given := attr.Text(record.Attributes(), mcpspan.RecordID); given != "" {
			row.ID = xxh3.HashString(row.Server + "\x00" + given)
		} else {
			row.ID = ids.Next(record, row.Time, row.Attributes)
		}
		all = append(all, row)
	}
	return all
}

func newLog(record plog.LogRecord, origin Origin) *Log {
	attributes := record.Attributes()
	traceID := record.TraceID()
	row := &Log{
		Origin:       origin,
		Time:         RecordTime(record),
		Type:         recordid.Type(record),
		Server:       cmp.Or(attr.Text(attributes, mcpspan.Server), origin.Service),
		Session:      SessionOf(attributes),
		User:         attr.Text(attributes, mcpspan.User),
		Instance:     instanceOf(attributes),
		Owner:        OwnerOf(attributes),
		SeenBy:       attr.Text(attributes, mcpspan.SeenBy),
		AgentClient:  attr.Text(attributes, mcpspan.AgentClient),
		Body:         record.Body().AsString(),
		SeverityText: record.SeverityText(),
		Severity:     recordid.Severity(record),
		TraceID:      string(traceID[:]),
		SpanID:       idNumber(record.SpanID()),
		Attributes:   recordid.Attributes(record),
		Echo:         attr.Text(attributes, mcpspan.Echo) == "true",
		Unique:       attr.Text(attributes, mcpspan.Unique) == "true",
	}
	row.Version = row.version(attributes)
	return row
}

// instanceOf leaves out what could be content, since the column stays when that is removed.
func instanceOf(attributes pcommon.Map) string {
	if instance := attr.Text(attributes, mcpspan.ServerInstance); instance != "" && content.Instance.MatchString(instance) {
		return instance
	}
	return ""
}

// CopyVersion is the version of a record that a transcript repeats from another, and is below that of its original.
const CopyVersion = 0

func (l *Log) version(attributes pcommon.Map) uint64 {
	if attr.Text(attributes, mcpspan.Copied) == "true" {
		return CopyVersion
	}
	// Without a revision the fuller record wins, so a whole line replaces the cut one that was read before it.
	fullness := uint64(len(l.Body) + len(l.Session) + len(l.ResourceHost))
	return cmp.Or(attr.Count(attributes, mcpspan.Revision), fullness)
}

// RecordTime returns the time with which a log record is stored.
func RecordTime(record plog.LogRecord) time.Time {
	return Clamp(cmp.Or(record.Timestamp(), record.ObservedTimestamp())).AsTime()
}

// genericSessionID is the conventions' name for a session that is neither MCP's nor a conversation.
const genericSessionID = "session.id"

// UserOf returns the user with which a log record is stored.
func UserOf(record plog.LogRecord) string {
	if record.EventName() == mcpspan.EventHeartbeat {
		return heartbeatUser(record.Attributes())
	}
	return attr.Text(record.Attributes(), mcpspan.User)
}

// SessionOf returns the session with which a log record is stored.
func SessionOf(attributes pcommon.Map) string {
	return cmp.Or(attr.Text(attributes, mcpspan.SessionID), attr.Text(attributes, mcpspan.Conversation), attr.Text(attributes, genericSessionID))
}
