package literal_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/toolspan/toolspan/internal/base/testkit"
	"github.com/toolspan/toolspan/internal/storage/literal"
	"github.com/toolspan/toolspan/internal/storage/storetest"
)

func TestClickHouseReadsBackWhatWasWritten(t *testing.T) {
	db := storetest.Connect(t, storetest.DSN(storetest.Engine(t), "default"))
	awkward := []string{"", "'", `\`, `\'; DROP TABLE spans; --`, "a?b $1 @c {d:String}", "$__timeFilter(x)", "\x00\xff\n", "Zürich 大阪"}
	testkit.Check(t, func(t *rapid.T) {
		texts := append(rapid.SliceOf(rapid.String()).Draw(t, "texts"), awkward...)
		var got []string
		require.NoError(t, db.Scan(t.Context(), "SELECT "+literal.Strings(texts), &got))
		assert.Equal(t, texts, got)
	})
	assert.Equal(t, []string{"0"}, storetest.Rows(t, db, "SELECT 'a' IN "+literal.Strings[string](nil)))

	const name = "odd`name'"
	require.NoError(t, db.Exec(t.Context(), "CREATE DATABASE "+literal.Identifier(name)))
	assert.Equal(t, []string{name}, storetest.Rows(t, db, "SELECT name FROM system.databases WHERE name LIKE 'odd%'"))

	noon := time.Date(2026, 9, 7, 12, 0, 0, 1, time.FixedZone("east", 3600))
	for given, want := range map[time.Time]int64{
		noon:                    noon.UnixNano(),
		{}:                      0,
		time.Unix(5, 0):         5e9,
		noon.AddDate(900, 0, 0): literal.MaxTime.UnixNano() + 1,
	} {
		var got int64
		require.NoError(t, db.Scan(t.Context(), "SELECT toUnixTimestamp64Nano("+literal.Time(given)+")", &got))
		assert.Equal(t, want, got, given)
	}
}
