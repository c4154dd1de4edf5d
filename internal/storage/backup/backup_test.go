package backup_test

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolspan/toolspan/internal/model/spantest"
	"github.com/toolspan/toolspan/internal/storage/backup"
	"github.com/toolspan/toolspan/internal/storage/damage"
	"github.com/toolspan/toolspan/internal/storage/embedded"
	"github.com/toolspan/toolspan/internal/storage/ingest"
	"github.com/toolspan/toolspan/internal/storage/storetest"
)

func TestDamageCostsABackupOnlyThePartsThatItHits(t *testing.T) {
	dir := t.TempDir()
	db := storetest.Connect(t, storetest.DSN(storetest.EngineIn(t, dir), embedded.Database))
	s := storetest.Store{DB: db, Writer: ingest.NewWriter(db)}
	for day := range 4 {
		span := spantest.Span{ID: uint64(1 + day), At: spantest.Noon.AddDate(0, 0, day)}
		require.NoError(t, s.WriteTraces(t.Context(), spantest.Traces(span)))
	}
	zeros := storetest.Harm(storetest.Zeros)
	zeros.To(t, storetest.NewestPart(t, s, "spans"), "data.bin")
	folder := filepath.Join(dir, "backups", "one")
	require.NoError(t, backup.Write(t.Context(), db, damage.Attach(db), folder))
	require.NoError(t, backup.Restore(t.Context(), db, folder))

	localDay := func(day int) string { return spantest.Noon.AddDate(0, 0, day).Local().Format(time.DateOnly) }
	// The first of these parts still loads, and the second does not.
	zeros.To(t, folder, "data/*/spans/20260908_*/data.bin")
	zeros.To(t, folder, "data/*/spans/20260909_*/checksums.txt")
	require.NoError(t, db.Exec(t.Context(), "TRUNCATE TABLE spans"))
	err := backup.Restore(t.Context(), db, folder)
	require.ErrorContains(t, err, "spans from "+localDay(1))
	require.ErrorContains(t, err, "spans from "+localDay(2))
	assert.Equal(t, []string{"20260907"}, storetest.Rows(t, s, "SELECT toYYYYMMDD(time) FROM calls"))
}
