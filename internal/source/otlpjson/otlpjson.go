// Package otlpjson reads files of OTLP in JSON: one document, or one on each line.
package otlpjson

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/toolspan/toolspan/internal/deliver"
)

const (
	// maxDocument is the largest single document. A file may hold any number of them.
	maxDocument = 512 << 20
	batchBytes  = 16 << 20
)

var opening = regexp.MustCompile(`(?m)^[\s\[]*\{\s*"resource(?:Spans|Logs|_spans|_logs)"\s*:`)

// Recognise reports whether a file's head is OTLP spans or logs.
func Recognise(head []byte) bool {
	return bytes.Contains(head, []byte(`"resource`)) && opening.Match(head)
}

// Reader gathers documents into batches.
type Reader struct {
	Sink deliver.Sink
	// OnBad learns of each document that cannot be read. Reading goes on after it.
	OnBad func(line int, err error)

	traces  ptrace.Traces
	logs    plog.Logs
	pending int
}

// Read delivers all of one file.
func (r *Reader) Read(ctx context.Context, from io.Reader) error {
	r.reset()
	lines := bufio.NewScanner(from)
	lines.Buffer(nil, maxDocument)
	var document []byte
	first, whole := 1, false
	for number := 1; lines.Scan(); number++ {
		line := bytes.TrimPrefix(lines.Bytes(), []byte("\uFEFF"))
		// A brace at the margin begins a document, even if the one before was cut short.
		if bytes.HasPrefix(line, []byte("{")) && (opening.Match(line[:min(len(line), 64)]) || whole) {
			if err := r.take(ctx, document, first); err != nil {
				return err
			}
			document, first = document[:0], number
		}
		if trimmed := bytes.TrimRight(line, " \t"); len(trimmed) > 0 {
			whole = bytes.HasSuffix(trimmed, []byte("}")) && (trimmed[0] == '}' || len(document) == 0)
		}
		if document = append(append(document, line...), '\n'); len(document) > maxDocument {
			return errTooLarge
		}
	}
	if err := lines.Err(); errors.Is(err, bufio.ErrTooLong) {
		return errTooLarge
	} else if err != nil {
		return err
	}
	if err := r.take(ctx, document, first); err != nil {
		return err
	}
	return r.Sink.Consume(ctx, r.traces, r.logs)
}

var errTooLarge = errors.New("a JSON document is larger than 512 MiB; write one request on each line instead")

// take reads the documents in text, which begins at the given line.
func (r *Reader) take(ctx context.Context, text []byte, line int) error {
	for values := json.NewDecoder(bytes.NewReader(text)); ; {
		var document json.RawMessage
		err := values.Decode(&document)
		if err == nil {
			err = r.add(document)
		}
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			r.OnBad(line+bytes.Count(text[:values.InputOffset()], []byte("\n")), describe(err))
			break
		}
	}
	if r.pending += len(text); r.pending < batchBytes {
		return nil
	}
	defer r.reset()
	return r.Sink.Consume(ctx, r.traces, r.logs)
}

func (r *Reader) add(document []byte) error {
	if document[0] == '[' {
		for _, item := range gjson.ParseBytes(document).Array() {
			if err := r.add([]byte(item.Raw)); err != nil {
				return err
			}
		}
		return nil
	}
	traces, err := (&ptrace.JSONUnmarshaler{}).UnmarshalTraces(document)
	if err != nil {
		return err
	}
	if traces.ResourceSpans().Len() > 0 {
		traces.ResourceSpans().MoveAndAppendTo(r.traces.ResourceSpans())
		return nil
	}
	logs, err := (&plog.JSONUnmarshaler{}).UnmarshalLogs(document)
	if err == nil {
		logs.ResourceLogs().MoveAndAppendTo(r.logs.ResourceLogs())
	}
	return err
}

func (r *Reader) reset() { r.traces, r.logs, r.pending = ptrace.NewTraces(), plog.NewLogs(), 0 }

// describe leaves out the input that pdata's errors quote, which can hold a secret.
func describe(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the JSON is cut short")
	}
	reason, _, _ := strings.Cut(err.Error(), ", error found in")
	return fmt.Errorf("not valid OTLP JSON: %s", reason)
}
