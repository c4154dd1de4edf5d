package tail

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
)

const (
	// maxLine is the longest line that is kept whole.
	maxLine = 20 << 20
	// keptEnds is how much is kept of each end of a longer line.
	keptEnds = 4 << 10

	byteOrderMark = "\uFEFF"
)

// lineReader reads lines of any length in bounded memory.
type lineReader struct {
	from *bufio.Reader
	// long collects a line that does not fit in the buffer of from.
	long []byte
}

func newLineReader(from io.Reader) *lineReader {
	return &lineReader{from: bufio.NewReaderSize(from, HeadSize)}
}

// next returns a line without its ending, and how many bytes it took up in the file. The line is valid until the next call.
// The error is io.EOF if the line has no ending, and the size is then zero if there was no line at all.
func (r *lineReader) next() (line []byte, size int64, err error) {
	line, err = r.from.ReadSlice('\n')
	size = int64(len(line))
	if errors.Is(err, bufio.ErrBufferFull) {
		line, size, err = r.finishLong(line)
	}
	return bytes.TrimPrefix(bytes.TrimRight(line, "\r\n"), []byte(byteOrderMark)), size, err
}

// finishLong reads the rest of a line whose start has filled the buffer. Past maxLine, a mark takes the place of its middle.
func (r *lineReader) finishLong(start []byte) (line []byte, size int64, err error) {
	r.long = append(r.long[:0], start...)
	size = int64(len(start))
	for more := true; more; {
		var part []byte
		part, err = r.from.ReadSlice('\n')
		more = errors.Is(err, bufio.ErrBufferFull)
		size += int64(len(part))
		if size > maxLine {
			r.long = append(r.long[:keptEnds], r.long[len(r.long)-keptEnds:]...)
		}
		r.long = append(r.long, part...)
	}
	if size <= maxLine {
		return r.long, size, err
	}
	// The limit on its capacity makes Appendf copy first, and so not write over last.
	first, last := r.long[:keptEnds:keptEnds], r.long[len(r.long)-keptEnds:]
	return fmt.Appendf(first, "...[%d bytes truncated]...%s", size-2*keptEnds, last), size, err
}
