// Package redactlog takes toolspan's own log entries and gives them on with secrets and control characters masked.
package redactlog

import (
	"fmt"
	"io"
	"slices"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/toolspan/toolspan/internal/base/terminal"
	"github.com/toolspan/toolspan/internal/process/redact"
)

// Logger returns the logger of a command that runs no Collector.
func Logger(w io.Writer, level zapcore.Level) *zap.Logger {
	encoder := zapcore.NewConsoleEncoder(zap.NewDevelopmentEncoderConfig())
	return zap.New(Redacting(zapcore.NewCore(encoder, zapcore.Lock(zapcore.AddSync(w)), level)))
}

// Redacting returns a core that masks secrets and control characters, since errors can quote what was recorded.
func Redacting(core zapcore.Core) zapcore.Core { return redacting{core} }

type redacting struct{ zapcore.Core }

const maxLogText = 1 << 20

func (r redacting) With(fields []zapcore.Field) zapcore.Core {
	// The Collector repeats its own name and version on every line.
	return redacting{r.Core.With(safeFields(slices.DeleteFunc(slices.Clone(fields), func(f zapcore.Field) bool { return f.Key == "resource" })))}
}

func (r redacting) Check(entry zapcore.Entry, checked *zapcore.CheckedEntry) *zapcore.CheckedEntry {
	if r.Core.Check(entry, nil) == nil { // the inner core may sample
		return checked
	}
	return checked.AddCore(entry, r)
}

func (r redacting) Write(entry zapcore.Entry, fields []zapcore.Field) error {
	entry.Message = terminal.Paragraph(redact.Default().Capped(entry.Message, maxLogText))
	return r.Core.Write(entry, safeFields(slices.Clone(fields)))
}

func safeFields(fields []zapcore.Field) []zapcore.Field {
	for i, field := range fields {
		switch field.Type {
		case zapcore.StringType:
			fields[i].String = redact.Default().Field(field.Key, field.String)
		case zapcore.ErrorType, zapcore.StringerType:
			fields[i] = zap.String(field.Key, redact.Default().Text(fmt.Sprint(field.Interface)))
		}
	}
	return fields
}
