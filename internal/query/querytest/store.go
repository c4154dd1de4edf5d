// Package querytest takes a package's tests, and gives them one real ClickHouse that holds a small, known history.
package querytest

import (
	"context"
	"io"
	"log"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/toolspan/toolspan/internal/storage/connection"
	"github.com/toolspan/toolspan/internal/storage/embedded"
	"github.com/toolspan/toolspan/internal/storage/engine"
	"github.com/toolspan/toolspan/internal/storage/ingest"
	"github.com/toolspan/toolspan/internal/storage/schema"
)

// running is the ClickHouse that Main has started.
var running *engine.Engine

// Main is the body of a TestMain. It runs the tests while the store is up.
func Main(m *testing.M) {
	if err := runWithStore(context.Background(), m); err != nil {
		log.Fatal(err)
	}
}

func runWithStore(ctx context.Context, m *testing.M) error {
	dir, err := os.MkdirTemp("", "querytest")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	running, err = engine.Start(ctx, engine.Options{Dir: dir, Progress: io.Discard, Logger: zap.NewNop()})
	if err != nil {
		return err
	}
	defer running.Close()
	if err := fill(ctx); err != nil {
		return err
	}
	m.Run()
	return nil
}

func fill(ctx context.Context) error {
	db, err := connection.Open(connection.Embedded(running, embedded.Writer))
	if err != nil {
		return err
	}
	defer db.Close()
	writer := ingest.NewWriter(db)
	if err := writer.Migrate(ctx); err != nil {
		return err
	}
	if err := schema.PrepareViewer(ctx, db); err != nil {
		return err
	}
	if err := writer.WriteTraces(ctx, traces()); err != nil {
		return err
	}
	if err := writer.WriteLogs(ctx, logs()); err != nil {
		return err
	}
	return acceptFirstChange(ctx, db)
}

// Login connects as one of the embedded engine's logins. All of a package's tests share the store, so none may change it.
func Login(tb testing.TB, login string) *connection.DB {
	db, err := connection.Open(connection.Embedded(running, login))
	require.NoError(tb, err)
	tb.Cleanup(func() { _ = db.Close() })
	return db
}
