package engine_test

import (
	"context"
	"io"
	"net"
	"path/filepath"
	"testing"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/toolspan/toolspan/internal/model/spantest"
	"github.com/toolspan/toolspan/internal/storage/embedded"
	"github.com/toolspan/toolspan/internal/storage/engine"
	"github.com/toolspan/toolspan/internal/storage/literal"
	"github.com/toolspan/toolspan/internal/storage/storetest"
)

// try runs a statement with a login of the caller's choice.
func try(ctx context.Context, running *engine.Engine, user, password, query string) error {
	conn, err := clickhouse.Open(&clickhouse.Options{
		Addr: []string{running.Addr()},
		Auth: clickhouse.Auth{Username: user, Password: password},
	})
	if err != nil {
		return err
	}
	defer conn.Close()
	return conn.Exec(ctx, query)
}

// tryAs runs a statement with one of the engine's own logins.
func tryAs(ctx context.Context, running *engine.Engine, login, query string) error {
	return try(ctx, running, login, running.Password(login), query)
}

func TestOtherLocalUsersAreLockedOutAndCannotBringItDown(t *testing.T) {
	running := storetest.Engine(t)
	port := running.Access().Port
	require.Error(t, try(t.Context(), running, "default", "", "SELECT 1"))
	require.Error(t, try(t.Context(), running, embedded.Writer, "guess", "SELECT 1"))
	require.Error(t, tryAs(t.Context(), running, embedded.Reader, "SELECT * FROM file('users.xml', 'LineAsString')"))
	// Without a terminal for its input, this build of the engine would abort on any of these.
	stray, err := new(net.Dialer).DialContext(t.Context(), "tcp", running.Addr())
	require.NoError(t, err)
	_, _ = stray.Write([]byte("\x07stray bytes"))
	_, _ = io.Copy(io.Discard, stray)
	require.NoError(t, stray.Close())
	require.NoError(t, tryAs(t.Context(), running, embedded.Writer, "SELECT throwIf(uptime() > 1e9)"))
	assert.Equal(t, port, running.Access().Port)
}

func TestAReaderCannotReachAFile(t *testing.T) {
	dir := t.TempDir()
	running := storetest.EngineIn(t, dir)
	store := storetest.Open(t, storetest.DSN(running, embedded.Database))
	require.NoError(t, store.WriteTraces(t.Context(), spantest.Traces(spantest.Span{ID: 1})))
	// The engine itself may read this one on every system.
	path := literal.String(filepath.Join(dir, "users.xml"))
	read := "file(" + path + ")"
	for _, query := range []string{
		"SELECT " + read,
		"SELECT file(" + path + ", '')",
		"SELECT * APPLY file FROM (SELECT " + path + ")",
		"SELECT arrayMap(file, [" + path + "])",
		"SELECT * FROM values('a String', concat(" + read + ", ''))",
		"SELECT * FROM values('a String', (SELECT " + read + "))",
		"SELECT * FROM numbers(length(" + read + "))",
		"SELECT * FROM format(Values, 'a String', " + literal.String("("+read+")") + ")",
		"SELECT quantile(length(" + read + ") / 1e9)(1)",
		"SELECT * FROM mergeTreeAnalyzeIndexes('toolspan', 'spans', time > length(" + read + "))",
		"SELECT * FROM toolspan.call_stats(from = length(" + read + "), to = 1, step = 0, detail = 'tool')",
		"SELECT 1 FROM system.one SETTINGS additional_table_filters = {'system.one': " + literal.String(read+" != ''") + "}",
		"SELECT " + read + " SETTINGS enable_analyzer = 0",
		"DROP FUNCTION file",
	} {
		err := tryAs(t.Context(), running, embedded.Reader, query)
		assert.Regexp(t, "switched off|Illegal type UInt8 of argument|Not enough privileges|readonly mode", err, query)
	}
}

func TestCommandsTakeTurnsAndBorrowFromAServer(t *testing.T) {
	options := engine.Options{Dir: t.TempDir(), Progress: io.Discard, Logger: zap.NewNop()}
	first, err := engine.Start(t.Context(), options)
	require.NoError(t, err)
	brief, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	_, err = engine.Start(brief, options)
	require.ErrorIs(t, err, context.DeadlineExceeded)
	first.Close()

	shared := options
	shared.Shared = true
	server, err := engine.Start(t.Context(), shared)
	require.NoError(t, err)
	defer server.Close()
	assert.Equal(t, first.Access().ReaderPassword, server.Access().ReaderPassword)
	borrowed, err := engine.Start(t.Context(), options)
	require.NoError(t, err)
	borrowed.Close()
	require.NoError(t, tryAs(t.Context(), borrowed, embedded.Reader, "SELECT 1"))
	_, err = engine.Start(t.Context(), shared)
	require.ErrorContains(t, err, "another collector")
}
