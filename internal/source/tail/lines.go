// Package tail reads log files line by line, once or as they grow, and gives the lines to a Parser.
package tail

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
)

// HeadSize is how much of a file is enough to tell what it is and when it begins.
const HeadSize = 64 << 10

const (
	// maxLine is the longest line that is kept whole. Of a longer one, only the two ends are.
	maxLine  = 20 << 20
	keptEnds = 4 << 10
)

// Parser turns lines into records. File is what it remembers about one file; it must encode as JSON.
type Parser[File any] interface {
	// Order returns a key by which files are read, the lowest first.
	Order(head []byte) string
	// Line takes a line without its ending. The bytes are valid until it returns.
	// Unless ended, the file stopped before the line did. An error says why the line was skipped.
	Line(path string, file *File, line []byte, ended bool) error
	// Full reports whether enough records are waiting to deliver them.
	Full() bool
	// Deliver passes the waiting records on. After an error it keeps them for the next call.
	Deliver(ctx context.Context) error
}

// lineReader reads lines in bounded memory.
type lineReader struct {
	from *bufio.Reader
	long []byte
}

func newLineReader(from io.Reader) *lineReader {
	return &lineReader{from: bufio.NewReaderSize(from, HeadSize)}
}

// next returns a line, how many bytes it took up, and io.EOF if it has no ending.
func (r *lineReader) next() (line []byte, size int64, err error) {
	line, err = r.from.ReadSlice('\n')
	size = int64(len(line))
	if errors.Is(err, bufio.ErrBufferFull) {
		r.long = append(r.long[:0], line...)
		for errors.Is(err, bufio.ErrBufferFull) {
			line, err = r.from.ReadSlice('\n')
			if size += int64(len(line)); size > maxLine {
				r.long = append(r.long[:keptEnds], r.long[len(r.long)-keptEnds:]...)
			}
			r.long = append(r.long, line...)
		}
		if line = r.long; size > maxLine {
			line = fmt.Appendf(line[:keptEnds:keptEnds], "...[%d bytes truncated]...%s", size-2*keptEnds, line[len(line)-keptEnds:])
		}
	}
	return bytes.TrimPrefix(bytes.TrimRight(line, "\r\n"), []byte("\uFEFF")), size, err
}

// ReadAll gives a whole file to the parser. The last records stay there until the caller calls Deliver.
func ReadAll[File any](ctx context.Context, parser Parser[File], path string, from io.Reader, skipped func(line int, why error)) error {
	var file File
	for number, lines := 1, newLineReader(from); ; number++ {
		line, size, err := lines.next()
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if size == 0 {
			return nil
		}
		if why := parser.Line(path, &file, line, err == nil); why != nil {
			skipped(number, why)
		}
		if parser.Full() {
			if err := parser.Deliver(ctx); err != nil {
				return err
			}
		}
	}
}
