package proxy

import (
	"io"
	"net"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAnUpstreamsResetReachesOnlyTheReaderAndAfterItsAnswer(t *testing.T) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	conn, err := newTransport().DialContext(t.Context(), "tcp", listener.Addr().String())
	require.NoError(t, err)
	defer conn.Close()
	upstream, err := listener.Accept()
	require.NoError(t, err)
	_, err = io.WriteString(upstream, "too large")
	require.NoError(t, err)
	require.NoError(t, upstream.(*net.TCPConn).SetLinger(0))
	require.NoError(t, upstream.Close())

	_, err = conn.Write(make([]byte, 16<<20))
	require.NoError(t, err)
	answer, err := io.ReadAll(conn)
	assert.Equal(t, "too large", string(answer))
	assert.Error(t, err, "a reset is no orderly end")
}
