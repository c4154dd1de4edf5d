// Package importer takes the paths of files and folders, and gives what they hold to a sink, once.
// It reads them with the parsers that serve uses, which package fileformat lists.
package importer

import (
	"context"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/toolspan/toolspan/internal/deliver"
	"github.com/toolspan/toolspan/internal/process/redact"
	"github.com/toolspan/toolspan/internal/source/fileformat"
)

// Importer reads files into a sink: first Find, then Read. It is not safe for concurrent use.
type Importer struct {
	Sink deliver.Sink
	// Redactor must have the rules of the processor behind Sink.
	Redactor *redact.Redactor
	// Notice is told of each file, or part of one, that is passed over.
	Notice func(text string)
	// Progress receives a copy of the bytes read.
	Progress io.Writer

	// Failures counts the files and documents that should have been read and could not be.
	Failures int
}

// Read imports files that Find returned. A file that cannot be opened counts as a failure, and the rest are still read.
func (im *Importer) Read(ctx context.Context, files []File) error {
	out := fileformat.Output{Sink: im.Sink, Redactor: im.Redactor, Notice: im.Notice, Fail: im.fail}
	// One reader takes all of a format's files, since a call can begin in one file and end in the next.
	readers := make([]fileformat.Reader, len(fileformat.All))
	for row, each := range fileformat.All {
		readers[row] = each.NewReader(out)
	}
	for _, file := range files {
		if err := im.readFile(ctx, readers[file.row], file.Path); err != nil {
			return fmt.Errorf("importing %s: %w", file.Path, err)
		}
	}
	for _, reader := range readers {
		if err := reader.Finish(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (im *Importer) readFile(ctx context.Context, reader fileformat.Reader, path string) error {
	file, err := os.Open(path)
	if err != nil {
		im.fail(err)
		return nil
	}
	defer file.Close()
	return reader.Read(ctx, path, Decoded(io.TeeReader(file, im.Progress)))
}

func (im *Importer) fail(err error) {
	im.Failures++
	im.Notice(err.Error())
}

// Decoded converts text that begins with a byte order mark to UTF-8, since PowerShell saves as UTF-16. Other bytes pass unchanged.
func Decoded(from io.Reader) io.Reader {
	return transform.NewReader(from, unicode.BOMOverride(transform.Nop))
}
