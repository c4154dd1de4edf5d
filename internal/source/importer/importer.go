// Package importer reads files once, through the parsers and the processor that serve uses.
package importer

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/toolspan/toolspan/internal/deliver"
	"github.com/toolspan/toolspan/internal/process/redact"
	"github.com/toolspan/toolspan/internal/process/redactotlp"
	"github.com/toolspan/toolspan/internal/source/cast"
	"github.com/toolspan/toolspan/internal/source/desktoplog"
	"github.com/toolspan/toolspan/internal/source/otlpjson"
	"github.com/toolspan/toolspan/internal/source/tail"
	"github.com/toolspan/toolspan/internal/source/transcript"
)

// Importer reads files into a sink.
type Importer struct {
	Sink     deliver.Sink
	Redactor *redact.Redactor
	// Notice learns of each file or part of one that is passed over.
	Notice func(text string)
	// Progress receives a copy of the bytes read.
	Progress io.Writer

	kinds []kind
	// Failures counts the files and documents that should have been read and could not be.
	Failures int
}

// kind is one format.
type kind struct {
	recognise func(path string, head []byte) bool
	order     func(head []byte) string
	read      func(ctx context.Context, path string, from io.Reader) error
	finish    func(context.Context) error
	byLine    bool
}

// File is a file of a known kind.
type File struct {
	Path     string
	Size     int64
	kind     int
	order    string
	modified time.Time
}

// lineKind takes a parser that redacts by the processor's own rules, so content need not be scanned twice.
func lineKind[State any](parser tail.Parser[State], recognise func(string, []byte) bool, notice func(string)) kind {
	read := func(ctx context.Context, path string, from io.Reader) error {
		lines := map[error][]int{}
		defer func() {
			for why, numbers := range lines {
				notice(fmt.Sprintf("%s:%d: skipped %v (%d in this file)", path, numbers[0], why, len(numbers)))
			}
		}()
		return tail.ReadAll(redactotlp.Redacted(ctx), parser, path, from, func(line int, why error) { lines[why] = append(lines[why], line) })
	}
	return kind{recognise, parser.Order, read, parser.Deliver, true}
}

func (im *Importer) prepare() {
	otlp := kind{
		recognise: func(_ string, head []byte) bool { return otlpjson.Recognise(head) },
		order:     func([]byte) string { return "" },
		read: func(ctx context.Context, path string, from io.Reader) error {
			reader := otlpjson.Reader{Sink: im.Sink, OnBad: func(line int, err error) { im.fail(fmt.Errorf("%s:%d: %w", path, line, err)) }}
			return reader.Read(ctx, from)
		},
		finish: func(context.Context) error { return nil },
	}
	// The files may come from another machine, so their host is unknown.
	database := cast.NewReader(im.Sink, im.Redactor, "", "")
	im.kinds = []kind{
		otlp,
		{cast.Recognise, otlp.order, func(ctx context.Context, path string, _ io.Reader) error { return database.Read(ctx, path) }, otlp.finish, false},
		// A transcript can quote a Desktop log, so it is tried first.
		lineKind(transcript.NewParser(im.Sink, im.Redactor, "", ""), transcript.Recognise, im.Notice),
		lineKind(desktoplog.NewParser(im.Sink, im.Redactor, ""), desktoplog.Recognise, im.Notice),
	}
}

func (im *Importer) fail(err error) {
	im.Failures++
	im.Notice(err.Error())
}

var (
	errUnknownKind = errors.New("not a Claude Desktop log, a Claude Code transcript, a CAST database or OTLP JSON")
	errBareReturns = errors.New("its lines end in a carriage return alone; save it with LF or CRLF")
)

// Find returns the files under paths that can be imported, in the order to read them.
func (im *Importer) Find(paths []string) ([]File, error) {
	im.prepare()
	var files []File
	for _, root := range paths {
		info, err := os.Stat(root)
		if err != nil {
			return nil, err
		}
		if info.IsDir() {
			files = append(files, im.walk(root)...)
			continue
		}
		file, err := im.identify(root)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", root, err)
		}
		files = append(files, file)
	}
	slices.SortStableFunc(files, func(a, b File) int {
		return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(a.order, b.order), a.modified.Compare(b.modified), cmp.Compare(a.Path, b.Path))
	})
	return slices.Compact(files), nil
}

func (im *Importer) walk(root string) (files []File) {
	// The separator makes the walk follow a root that is a link.
	_ = filepath.WalkDir(root+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		var file File
		if err == nil && !entry.IsDir() && !transcript.Companion(path) {
			file, err = im.identify(path)
		}
		switch {
		case errors.Is(err, errUnknownKind):
			im.Notice(fmt.Sprintf("Skipped %s: %v", path, err))
		case errors.Is(err, errBareReturns):
			im.fail(fmt.Errorf("%s: %w", path, err))
		case err != nil:
			im.fail(err)
		case file.Size > 0:
			files = append(files, file)
		}
		return nil
	})
	return files
}

func (im *Importer) identify(path string) (File, error) {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return File{}, errUnknownKind
	}
	file, err := os.Open(path)
	if err != nil {
		return File{}, err
	}
	defer file.Close()
	head, err := io.ReadAll(io.LimitReader(Decoded(file), tail.HeadSize))
	if err != nil || len(head) == 0 {
		return File{Path: path}, err
	}
	for i, k := range im.kinds {
		if k.recognise(path, head) {
			if k.byLine && !bytes.Contains(head, []byte("\n")) && bytes.Contains(bytes.TrimSpace(head), []byte("\r")) {
				return File{}, errBareReturns
			}
			return File{Path: path, Size: info.Size(), kind: i, order: k.order(head), modified: info.ModTime()}, nil
		}
	}
	return File{}, errUnknownKind
}

// Decoded follows a byte order mark, since PowerShell saves as UTF-16.
func Decoded(from io.Reader) io.Reader {
	return transform.NewReader(from, unicode.BOMOverride(transform.Nop))
}

// Read imports files that Find returned.
func (im *Importer) Read(ctx context.Context, files []File) error {
	for _, f := range files {
		file, err := os.Open(f.Path)
		if err != nil {
			im.fail(err)
			continue
		}
		err = im.kinds[f.kind].read(ctx, f.Path, Decoded(io.TeeReader(file, im.Progress)))
		if _ = file.Close(); err != nil {
			return fmt.Errorf("importing %s: %w", f.Path, err)
		}
	}
	for _, k := range im.kinds {
		if err := k.finish(ctx); err != nil {
			return err
		}
	}
	return nil
}
