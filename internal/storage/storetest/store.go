// Package storetest gives tests real ClickHouse servers, and stores on them.
package storetest

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/toolspan/toolspan/internal/storage/connection"
	"github.com/toolspan/toolspan/internal/storage/embedded"
	"github.com/toolspan/toolspan/internal/storage/engine"
	"github.com/toolspan/toolspan/internal/storage/ingest"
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

// EngineWith is Engine with more files in its folder, each given by its path there, as in conf.d/more.xml.
func EngineWith(tb testing.TB, files map[string]string) *engine.Engine {
	dir := tb.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		require.NoError(tb, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(tb, os.WriteFile(path, []byte(text), 0o600))
	}
	return EngineIn(tb, dir)
}

// DSN returns how to reach an engine as if it were an external server.
func DSN(running embedded.Dialler, database string) string {
	return fmt.Sprintf("clickhouse://%s:%s@%s/%s", embedded.Writer, running.Password(embedded.Writer), running.Addr(), database)
}

// Store is a database that a test can read and write.
type Store struct {
	*connection.DB
	*ingest.Writer
}

// New returns an empty store on a ClickHouse of its own.
func New(tb testing.TB) Store { return Open(tb, DSN(Engine(tb), embedded.Database)) }

// Open returns the store at a DSN, up to date.
func Open(tb testing.TB, dsn string) Store {
	db := Connect(tb, dsn)
	writer := ingest.NewWriter(db)
	require.NoError(tb, writer.Migrate(tb.Context()))
	return Store{DB: db, Writer: writer}
}

// Connect returns the database at a DSN as it is.
func Connect(tb testing.TB, dsn string) *connection.DB {
	target, err := connection.External(dsn)
	require.NoError(tb, err)
	db, err := connection.Open(target)
	require.NoError(tb, err)
	tb.Cleanup(func() { _ = db.Close() })
	return db
}

// Empty deletes all that was stored, on every node. The schema and the prices stay.
func (s Store) Empty(tb testing.TB) {
	const filled = `SELECT groupArray(name) FROM system.tables WHERE database = currentDatabase()
		AND engine LIKE '%MergeTree' AND total_rows > 0 AND name NOT IN ('schema_versions', 'settings', 'settings_local')`
	require.NoError(tb, s.OnEachNode(tb.Context(), func(alone *connection.DB, _ connection.Node) error {
		var names []string
		if err := alone.Scan(tb.Context(), filled, &names); err != nil {
			return err
		}
		for _, name := range names {
			if err := alone.Exec(tb.Context(), "TRUNCATE TABLE "+name); err != nil {
				return err
			}
		}
		return nil
	}))
}

// Querier is a Store or a connection.DB.
type Querier interface {
	Query(ctx context.Context, into connection.Table, query string) error
}

// Rows returns a query's rows, each with its values between bars.
func Rows(tb testing.TB, from Querier, query string) []string {
	tb.Helper()
	var result lines
	require.NoError(tb, from.Query(tb.Context(), &result, query), query)
	return result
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
