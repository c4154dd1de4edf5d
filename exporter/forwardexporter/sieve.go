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
	"github.com/toolspan/toolspan/internal/source/emit"
)

// sieve chooses what leaves the machine, before any of it is spooled.
type sieve struct {
	*Config
	host, user string
	strip      redactotlp.Masker
}

func newSieve(config *Config) *sieve {
	s := &sieve{Config: config, user: emit.LocalUser(redact.Default()), strip: redactotlp.Masker{Redactor: redact.WithoutContent()}}
	if s.host, _ = os.Hostname(); config.UserHashKey != "" {
		rules := redact.DefaultConfig()
		rules.UserHashKey = config.UserHashKey
		hashing, _ := redact.New(rules) // the defaults are valid
		s.user = emit.LocalUser(hashing)
	}
	return s
}

// Without content, an attribute leaves only if it is known to be harmless, since any other could hold anything.
var (
	harmless = []string{
		mcpspan.Method, mcpspan.SessionID, mcpspan.ProtocolVersion, mcpspan.RequestID, mcpspan.StatusCode, mcpspan.ErrorType, mcpspan.Operation,
		mcpspan.Tool, mcpspan.Prompt, mcpspan.ToolCallID, mcpspan.Transport, mcpspan.Protocol, mcpspan.HTTPStatus, mcpspan.HTTPMethod, mcpspan.User,
		mcpspan.Host, mcpspan.Service, mcpspan.Instance, mcpspan.RecordID, mcpspan.ExitCode, mcpspan.Server, mcpspan.ServerVersion, mcpspan.Client, mcpspan.ClientVersion,
		mcpspan.Provider, mcpspan.Conversation, mcpspan.Model, mcpspan.Agent, "duration_ms",
	}
	harmlessPrefixes = []string{"toolspan.", "gen_ai.usage.", "telemetry.sdk."}
)

func (s *sieve) keepHarmless(attributes pcommon.Map) {
	if s.Content {
		return
	}
	attributes.RemoveIf(func(key string, _ pcommon.Value) bool {
		return !slices.Contains(harmless, key) && !slices.ContainsFunc(harmlessPrefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
	})
}

func (s *sieve) allows(attributes pcommon.Map) bool {
	return len(s.Servers) == 0 || slices.ContainsFunc(s.Servers, func(glob string) bool {
		return redact.Matches(glob, attr.Text(attributes, mcpspan.Server)) || redact.Matches(glob, attr.Text(attributes, mcpspan.ServerAlias))
	})
}

// sendsCall reports whether a span or a record is a call, or an extra span of one, and if so whether it leaves.
func (s *sieve) sendsCall(attributes pcommon.Map) (isCall, sends bool) {
	if attr.Text(attributes, mcpspan.Method) == mcpspan.ExecuteTool {
		return true, s.Usage
	}
	return attr.Text(attributes, mcpspan.PositionKey) != "", s.allows(attributes)
}

func (s *sieve) traces(original ptrace.Traces) ptrace.Traces {
	traces := ptrace.NewTraces()
	original.CopyTo(traces)
	attr.RemoveSpans(traces, func(span ptrace.Span) bool {
		if isCall, sends := s.sendsCall(span.Attributes()); isCall {
			return !sends
		}
		return !s.Usage || attr.Text(span.Attributes(), mcpspan.UsageID) == "" && attr.Text(span.Attributes(), mcpspan.Operation) != mcpspan.InvokeAgent
	})
	for resource, span := range attr.Spans(traces) {
		if !s.Content {
			s.strip.Span(span)
			span.Events().RemoveIf(func(ptrace.SpanEvent) bool { return true })
			span.Links().RemoveIf(func(ptrace.SpanLink) bool { return true })
			// What a built-in tool says when it fails is a command's output, or a file's path.
			if attr.Text(span.Attributes(), mcpspan.Method) == mcpspan.ExecuteTool {
				span.Status().SetMessage("")
			}
		}
		s.finish(resource, span.Attributes())
	}
	return traces
}

func (s *sieve) logs(original plog.Logs) plog.Logs {
	logs := plog.NewLogs()
	original.CopyTo(logs)
	attr.RemoveRecords(logs, func(r plog.LogRecord) bool { return !s.sendsRecord(r) })
	for resource, r := range attr.Records(logs) {
		if !s.Content {
			s.strip.Record(r, new(redact.Lines))
		}
		s.finish(resource, r.Attributes())
	}
	return logs
}

func (s *sieve) sendsRecord(r plog.LogRecord) bool {
	attributes := r.Attributes()
	if isCall, sends := s.sendsCall(attributes); isCall {
		return sends
	}
	switch name := r.EventName(); {
	case name == mcpspan.EventHeartbeat:
		return true
	case name == mcpspan.EventRun || attr.Text(attributes, mcpspan.UsageID) != "":
		return s.Usage
	case name == mcpspan.EventPrompt || name == mcpspan.EventReply || name == mcpspan.EventAgentError || name == mcpspan.EventRouting:
		return s.Usage && s.Content
	case name == mcpspan.EventStart || slices.Contains(mcpspan.MessageEvents, name):
		return s.allows(attributes)
	case name == mcpspan.EventStderr || name == mcpspan.EventStdout || attr.Text(attributes, mcpspan.SeenBy) == mcpspan.ByActivity:
		return s.Content && s.allows(attributes)
	}
	return false
}

func (s *sieve) finish(resource, attributes pcommon.Map) {
	s.keepHarmless(resource)
	s.keepHarmless(attributes)
	attr.Fill(resource, mcpspan.Host, s.host)
	attr.Fill(attributes, mcpspan.User, s.user)
}
