package tail_test

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolspan/toolspan/internal/source/tail"
)

func readAll(t *testing.T, parser *numberer, from io.Reader) error {
	return tail.ReadAll(t.Context(), parser, "a.log", from, func(line int, why error) {
		parser.waiting = append(parser.waiting, fmt.Sprintf("%d skipped: %v", line, why))
	})
}

func TestLinesLoseOnlyTheirEndingsAndByteOrderMarks(t *testing.T) {
	long := strings.Repeat("x", 3*tail.HeadSize)
	for text, want := range map[string][]string{
		"":                          nil,
		"\uFEFFone\r\n\n two \nend": {"1 one", "2 ", "3  two ", "4 end (cut)"},
		"one\nbad\nthree\n":         {"1 one", "2 skipped: a bad line", "3 three"},
		long + "\n" + long:          {"1 " + long, "2 " + long + " (cut)"},
	} {
		var parser numberer
		require.NoError(t, readAll(t, &parser, strings.NewReader(text)))
		assert.Equal(t, want, parser.waiting)
	}
}

func TestOfAHugeLineOnlyTheEndsAreKept(t *testing.T) {
	const size, keptEnds = 21 << 20, 4 << 10
	line := "start" + strings.Repeat("x", size-len("startend\n")) + "end\n"
	var parser numberer
	require.NoError(t, readAll(t, &parser, strings.NewReader(line+"next\n")))
	cut := fmt.Sprintf("1 %s...[%d bytes truncated]...%s", line[:keptEnds], size-2*keptEnds, line[size-keptEnds:size-1])
	assert.Equal(t, []string{cut, "2 next"}, parser.waiting)
}

func TestReadAllDeliversOnlyFullBatches(t *testing.T) {
	parser := numberer{fullAt: 2}
	require.NoError(t, readAll(t, &parser, strings.NewReader("a\nb\nc\n")))
	assert.Equal(t, []string{"1 a", "2 b"}, parser.delivered)
	assert.Equal(t, []string{"3 c"}, parser.waiting)
}

func TestReadAllStopsAtAnError(t *testing.T) {
	failure := errors.New("broken")
	require.ErrorIs(t, readAll(t, new(numberer), iotest.ErrReader(failure)), failure)
	parser := numberer{fullAt: 1, failure: failure}
	require.ErrorIs(t, readAll(t, &parser, strings.NewReader("a\nb\n")), failure)
	assert.Equal(t, 1, parser.Lines)
}
