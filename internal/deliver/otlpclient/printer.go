package otlpclient

import (
	"context"
	"io"

	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/toolspan/toolspan/internal/base/terminal"
	"github.com/toolspan/toolspan/internal/deliver"
)

// Printer returns a destination that writes each request as one line of OTLP JSON.
func Printer(out io.Writer) deliver.Sink {
	write := func(line []byte, err error) error {
		if err != nil {
			return err
		}
		_, err = io.WriteString(out, terminal.EscapeJSON(string(line))+"\n")
		return err
	}
	return deliver.Sink{
		Traces: func(_ context.Context, traces ptrace.Traces) error {
			return write((&ptrace.JSONMarshaler{}).MarshalTraces(traces))
		},
		Logs: func(_ context.Context, logs plog.Logs) error {
			return write((&plog.JSONMarshaler{}).MarshalLogs(logs))
		},
	}
}
