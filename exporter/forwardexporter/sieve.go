package forwardexporter

import (
	"os"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/toolspan/toolspan/internal/model/attr"
	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/process/redact"
	"github.com/toolspan/toolspan/internal/process/redactotlp"
	"github.com/toolspan/toolspan/internal/process/sourcefacts"
)

// sieve chooses what leaves the machine, before any of it is spooled. It works on copies, and is safe for concurrent use.
type sieve struct {
	config *Config
	// hostname and user are added to whatever names none.
	hostname, user string
	withoutContent redactotlp.Masker
}

func newSieve(config *Config, user string) *sieve {
	hostname, _ := os.Hostname()
	return &sieve{config: config, hostname: hostname, user: user, withoutContent: redactotlp.Masker{Redactor: redact.WithoutContent()}}
}

// traces returns the spans that leave.
func (s *sieve) traces(original ptrace.Traces) ptrace.Traces {
	traces := ptrace.NewTraces()
	original.CopyTo(traces)
	attr.RemoveSpans(traces, func(span ptrace.Span) bool { return !s.sendsSpan(span.Attributes()) })
	for resource, span := range attr.Spans(traces) {
		if !s.config.Content {
			s.stripSpan(span)
		}
		s.finish(resource, span.Attributes())
	}
	return traces
}

// logs returns the log records that leave.
func (s *sieve) logs(original plog.Logs) plog.Logs {
	logs := plog.NewLogs()
	original.CopyTo(logs)
	attr.RemoveRecords(logs, func(record plog.LogRecord) bool { return !s.sendsRecord(record) })
	for resource, record := range attr.Records(logs) {
		if !s.config.Content {
			s.withoutContent.Record(record, new(redact.Lines))
		}
		s.finish(resource, record.Attributes())
	}
	return logs
}

func (s *sieve) sendsSpan(attributes pcommon.Map) bool {
	switch {
	case isBuiltInCall(attributes):
		return s.config.Usage
	case isMCPCall(attributes):
		return s.sendsServer(attributes)
	case attr.Text(attributes, mcpspan.UsageID) != "", attr.Text(attributes, mcpspan.Operation) == mcpspan.InvokeAgent:
		return s.config.Usage
	}
	return false
}

func (s *sieve) sendsRecord(record plog.LogRecord) bool {
	attributes := record.Attributes()
	name := record.EventName()
	switch {
	case isBuiltInCall(attributes):
		return s.config.Usage
	case isMCPCall(attributes):
		return s.sendsServer(attributes)
	case name == mcpspan.EventHeartbeat:
		return true
	case name == mcpspan.EventRun, attr.Text(attributes, mcpspan.UsageID) != "":
		return s.config.Usage
	case name == mcpspan.EventPrompt, name == mcpspan.EventReply, name == mcpspan.EventAgentError, name == mcpspan.EventRouting:
		return s.config.Usage && s.config.Content
	case name == mcpspan.EventStart, slices.Contains(mcpspan.MessageEvents, name):
		return s.sendsServer(attributes)
	case name == mcpspan.EventStderr, name == mcpspan.EventStdout, attr.Text(attributes, mcpspan.SeenBy) == mcpspan.ByActivity:
		return s.config.Content && s.sendsServer(attributes)
	}
	return false
}

// isBuiltInCall reports whether a span or a record is a call of one of an agent's own tools.
func isBuiltInCall(attributes pcommon.Map) bool {
	return attr.Text(attributes, mcpspan.Method) == mcpspan.ExecuteTool
}

// isMCPCall reports whether a span or a record that is no built-in call is an MCP call, or a further span of one.
func isMCPCall(attributes pcommon.Map) bool { return attr.Text(attributes, mcpspan.PositionKey) != "" }

// sendsServer reports whether either of the server's names is among those that the config lets out.
func (s *sieve) sendsServer(attributes pcommon.Map) bool {
	if len(s.config.Servers) == 0 {
		return true
	}
	name := attr.Text(attributes, mcpspan.Server)
	alias := attr.Text(attributes, mcpspan.ServerAlias)
	return slices.ContainsFunc(s.config.Servers, func(glob string) bool { return redact.Matches(glob, name) || redact.Matches(glob, alias) })
}

func (s *sieve) stripSpan(span ptrace.Span) {
	s.withoutContent.Span(span)
	span.Events().RemoveIf(func(ptrace.SpanEvent) bool { return true })
	span.Links().RemoveIf(func(ptrace.SpanLink) bool { return true })
	// What a built-in tool says when it fails is a command's output, or a file's path.
	if isBuiltInCall(span.Attributes()) {
		span.Status().SetMessage("")
	}
}

// finish removes the attributes that may not leave, and says which machine and user the rest come from.
func (s *sieve) finish(resource, attributes pcommon.Map) {
	if !s.config.Content {
		resource.RemoveIf(mayHoldContent)
		attributes.RemoveIf(mayHoldContent)
	}
	sourcefacts.Unmark(attributes)
	attr.Fill(resource, mcpspan.Host, s.hostname)
	attr.Fill(attributes, mcpspan.User, s.user)
}

// Without content, an attribute leaves only if it is known to be harmless, since any other could hold anything.
var (
	harmless = []string{
		mcpspan.Method, mcpspan.SessionID, mcpspan.ProtocolVersion, mcpspan.RequestID, mcpspan.StatusCode, mcpspan.ErrorType,
		mcpspan.Operation, mcpspan.Tool, mcpspan.Prompt, mcpspan.ToolCallID, mcpspan.Transport, mcpspan.Protocol,
		mcpspan.HTTPStatus, mcpspan.HTTPMethod, mcpspan.User, mcpspan.Host, mcpspan.Service, mcpspan.Instance,
		mcpspan.RecordID, mcpspan.ExitCode, mcpspan.Server, mcpspan.ServerVersion, mcpspan.Client, mcpspan.ClientVersion,
		mcpspan.Provider, mcpspan.Conversation, mcpspan.Model, mcpspan.Agent, "duration_ms",
	}
	harmlessPrefixes = []string{"toolspan.", "gen_ai.usage.", "telemetry.sdk."}
)

func mayHoldContent(key string, _ pcommon.Value) bool {
	if slices.Contains(harmless, key) {
		return false
	}
	return !slices.ContainsFunc(harmlessPrefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
}
