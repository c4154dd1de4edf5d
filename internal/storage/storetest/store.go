// Package storetest gives tests real ClickHouse servers, and stores on them.
package storetest

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/toolspan/toolspan/internal/storage/engine"
	"github.com/toolspan/toolspan/internal/storage/store"
	"github.com/toolspan/toolspan/internal/ui/tabular"
)

// Engine starts a real ClickHouse that lasts as long as the test.
func Engine(tb testing.TB) *engine.Engine { return EngineIn(tb, tb.TempDir()) }

// EngineIn is Engine in a folder of the caller's choice.
func EngineIn(tb testing.TB, dir string) *engine.Engine {
	running, err := engine.Start(tb.Context(), engine.Options{Dir: dir, Progress: io.Discard, Logger: zap.NewNop()})
	require.NoError(tb, err)
	tb.Cleanup(running.Close)
	return running
}

// DSN returns how to reach an engine as if it were an external server.
func DSN(running *engine.Engine, database string) string {
	return fmt.Sprintf("clickhouse://%s:%s@%s/%s", engine.Writer, running.Access().WriterPassword, running.Addr(), database)
}

// Store returns an empty store on a ClickHouse of its own.
func Store(tb testing.TB) *store.Store { return Open(tb, DSN(Engine(tb), engine.Database)) }

// Open returns the store at a DSN, up to date.
func Open(tb testing.TB, dsn string) *store.Store {
	target, err := store.External(dsn)
	require.NoError(tb, err)
	opened, err := store.Open(target)
	require.NoError(tb, err)
	tb.Cleanup(func() { _ = opened.Close() })
	require.NoError(tb, opened.Migrate(tb.Context()))
	return opened
}

// Rows returns a query's rows, each with its values between bars.
func Rows(tb testing.TB, from *store.Store, query string) []string {
	tb.Helper()
	var rows lines
	require.NoError(tb, from.Query(tb.Context(), &rows, query), query)
	return rows
}

type lines []string

func (*lines) Columns([]string) error { return nil }

func (l *lines) Row(values []any) error {
	cells := make([]string, len(values))
	for i, value := range values {
		cells[i] = tabular.Text(value)
	}
	*l = append(*l, strings.Join(cells, "|"))
	return nil
}
