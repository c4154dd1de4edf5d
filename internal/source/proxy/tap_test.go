package proxy

import (
	"bytes"
	"io"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func compress[Writer io.WriteCloser](t *testing.T, newWriter func(io.Writer) Writer, text string) []byte {
	var compressed bytes.Buffer
	writer := newWriter(&compressed)
	_, err := io.WriteString(writer, text)
	require.NoError(t, err)
	require.NoError(t, writer.Close())
	return compressed.Bytes()
}

func TestATapEndsOnceAndSaysWhetherItReadTheWholeBody(t *testing.T) {
	gzipped := compress(t, gzip.NewWriter, ping)
	for _, test := range []struct {
		encoding, want string
		body           []byte
		lost           bool
	}{
		{encoding: "", body: []byte(ping), want: ping},
		{encoding: "Identity", body: []byte(ping), want: ping},
		{encoding: "X-GZIP", body: gzipped, want: ping},
		{encoding: "deflate", body: compress(t, zlib.NewWriter, ping), want: ping},
		{encoding: "gzip", body: nil},
		{encoding: "gzip", body: gzipped[:len(gzipped)-1], want: ping, lost: true},
		{encoding: "gzip", body: []byte(ping), lost: true},
		{encoding: "compress", body: []byte(ping), lost: true},
	} {
		var plain strings.Builder
		ends := 0
		body := newTap(test.encoding, &plain, func() { ends++ })
		body.write(test.body)
		body.end()
		body.write([]byte("too late"))
		body.end()
		assert.Equal(t, !test.lost, body.wait(), "%+v", test)
		assert.Equal(t, test.want, plain.String(), "%+v", test)
		assert.Equal(t, 1, ends, "%+v", test)
	}
}

func TestATapGivesUpRatherThanHoldUpTheTraffic(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stuck, to := io.Pipe()
		body := newTap("gzip", to, func() {})
		member := compress(t, gzip.NewWriter, ping)
		body.write(member)
		synctest.Wait()
		for range 2 * maxBehind {
			body.write(member)
		}
		body.end()
		go func() { _, _ = io.Copy(io.Discard, stuck) }()
		assert.False(t, body.wait())
		require.NoError(t, to.Close())
	})
}
