package store

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/toolspan/toolspan/internal/storage/engine"
)

// Replication needs a Keeper that the embedded engine cannot use, so its statements are only parsed.
func TestReplicatedStatementsParse(t *testing.T) {
	running, err := engine.Start(t.Context(), engine.Options{Dir: t.TempDir(), Progress: io.Discard, Logger: zap.NewNop()})
	require.NoError(t, err)
	defer running.Close()
	s, err := Open(Embedded(running, engine.Writer))
	require.NoError(t, err)
	defer s.Close()
	require.NoError(t, s.Migrate(t.Context()))
	statements, err := layout{cluster: "main", database: "toolspan", shard: 2, replica: "ch-2b:9000"}.statements(migrationFiles[0])
	require.NoError(t, err)
	require.NotEmpty(t, statements)
	for i, statement := range statements {
		var formatted string
		require.NoError(t, s.scan(t.Context(), "SELECT formatQuerySingleLine("+Quote(statement)+")", &formatted))
		if table, _, _ := strings.Cut(strings.TrimPrefix(formatted, "CREATE TABLE IF NOT EXISTS "), "_local "); i%2 == 0 {
			assert.Regexp(t, `ENGINE = Replicated\w+MergeTree\('/toolspan/main/toolspan/2/`+table+`', 'ch-2b:9000'`, formatted)
		} else {
			assert.Contains(t, formatted, "ENGINE = Distributed('main', 'toolspan', ")
		}
	}
}
