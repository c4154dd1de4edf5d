package mcpprocessor

import (
	"context"

	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/toolspan/toolspan/internal/redact"
	"github.com/toolspan/toolspan/processor/mcpprocessor/internal/dialect"
	"github.com/toolspan/toolspan/processor/mcpprocessor/internal/scrub"
)

type mcpProcessor struct {
	scrubber scrub.Scrubber
}

func newProcessor(config *Config) (*mcpProcessor, error) {
	redactor, err := redact.New(config.Redaction)
	return &mcpProcessor{scrubber: scrub.Scrubber{Redactor: redactor}}, err
}

func (p *mcpProcessor) traces(_ context.Context, traces ptrace.Traces) (ptrace.Traces, error) {
	for _, resource := range traces.ResourceSpans().All() {
		for _, scope := range resource.ScopeSpans().All() {
			dialect.Normalise(resource.Resource(), scope)
		}
	}
	p.scrubber.Traces(traces)
	return traces, nil
}

func (p *mcpProcessor) logs(_ context.Context, logs plog.Logs) (plog.Logs, error) {
	p.scrubber.Logs(logs)
	return logs, nil
}
