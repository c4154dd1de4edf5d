package wrap

import (
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAPumpPassesOnEveryByteAndTheEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const stream = "one\r\n\n\x00\xff\nno ending"
		var lines []string
		output, to := io.Pipe()
		startPump(io.NopCloser(strings.NewReader(stream)), to, collect(&lines))
		passed, err := io.ReadAll(output)
		require.NoError(t, err)
		assert.Equal(t, stream, string(passed))
		assert.Equal(t, []string{"one\r", "\x00\xff", "no ending"}, lines)
	})
}

func TestAPumpPassesBackABrokenPipe(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		from, input := io.Pipe()
		output, to := io.Pipe()
		require.NoError(t, output.Close())
		startPump(from, to, collect(new([]string)))
		_, err := io.WriteString(input, "taken, and then lost")
		require.NoError(t, err)
		_, err = io.WriteString(input, "refused")
		assert.ErrorIs(t, err, io.ErrClosedPipe)
	})
}

func TestDrainingWaitsForASlowReaderButNotForASilentWriter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const slow = time.Minute + linger/2
		from, input := io.Pipe()
		defer input.Close() // until then, it is like a process that the server has left behind
		output, to := io.Pipe()
		running := startPump(from, to, collect(new([]string)))
		_, err := io.WriteString(input, "last words")
		require.NoError(t, err)
		time.AfterFunc(slow, func() { _, _ = io.Copy(io.Discard, output) })

		began := time.Now()
		running.drain()
		assert.Greater(t, time.Since(began), slow)
		assert.LessOrEqual(t, time.Since(began), slow+2*linger)
	})
}
