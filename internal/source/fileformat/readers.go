package fileformat

import (
	"context"
	"fmt"
	"io"

	"github.com/toolspan/toolspan/internal/process/redactotlp"
	"github.com/toolspan/toolspan/internal/source/cast"
	"github.com/toolspan/toolspan/internal/source/otlpjson"
	"github.com/toolspan/toolspan/internal/source/tail"
)

// lineReader is the Reader of every format that has a tail.Parser.
type lineReader[File any] struct {
	parser tail.Parser[File]
	out    Output
}

func newLineReader[File any](parser tail.Parser[File], out Output) Reader {
	return lineReader[File]{parser: parser, out: out}
}

// Read gives one notice for each reason to skip a line, however many lines it applies to.
func (r lineReader[File]) Read(ctx context.Context, path string, content io.Reader) error {
	var reasons []error
	skipped := map[error][]int{}
	// The parser redacts by the processor's own rules, so the processor need not scan the content again.
	err := tail.ReadAll(redactotlp.Redacted(ctx), r.parser, path, content, func(line int, why error) {
		if skipped[why] == nil {
			reasons = append(reasons, why)
		}
		skipped[why] = append(skipped[why], line)
	})
	for _, why := range reasons {
		lines := skipped[why]
		r.out.Notice(fmt.Sprintf("%s:%d: skipped %v (%d in this file)", path, lines[0], why, len(lines)))
	}
	return err
}

func (r lineReader[File]) Finish(ctx context.Context) error { return r.parser.Deliver(ctx) }

// otlpReader is the Reader of OTLP JSON.
type otlpReader struct{ out Output }

func (r otlpReader) Read(ctx context.Context, path string, content io.Reader) error {
	reader := otlpjson.Reader{
		Sink:  r.out.Sink,
		OnBad: func(line int, err error) { r.out.Fail(fmt.Errorf("%s:%d: %w", path, line, err)) },
	}
	return reader.Read(ctx, content)
}

func (otlpReader) Finish(context.Context) error { return nil }

// castReader is the Reader of CAST's database. SQLite opens the file for itself, by its path.
type castReader struct{ database *cast.Reader }

func (r castReader) Read(ctx context.Context, path string, _ io.Reader) error {
	return r.database.Read(ctx, path)
}

func (castReader) Finish(context.Context) error { return nil }
