package query

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/toolspan/toolspan/internal/query/querytest"
	"github.com/toolspan/toolspan/internal/storage/embedded"
	"github.com/toolspan/toolspan/internal/storage/literal"
)

func TestExploreRunsQueries(t *testing.T) {
	r := newReader(t)
	for sql, rows := range map[string]int{
		"SELECT * FROM numbers(3)":                                         3,
		"-- a remark\n /* another */ (select 'file')":                      1,
		"WITH 'bulk' AS s SELECT 1 FROM calls WHERE server = s AND failed": 50,
	} {
		var result keptTable
		assert.NoError(t, r.Explore(t.Context(), sql, &result), sql)
		assert.Len(t, result.rows, rows, sql)
	}
}

// The login here may do anything, so only the guard stands in the way.
func TestTheGuardRefusesAllButReadingTheStore(t *testing.T) {
	t.Parallel()
	r := NewReader(querytest.Login(t, embedded.Writer), time.UTC)
	path := literal.String(filepath.Join(t.TempDir(), "notes.txt"))
	for sql, want := range map[string]string{
		"TRUNCATE TABLE spans":                                     "only a query can run here",
		"/* SELECT */ DROP VIEW calls":                             "only a query can run here",
		"SELECT * FROM file(" + path + ")":                         "file is not allowed",
		"SELECT 1 WHERE 1 IN (FROM `FILE`(" + path + ") SELECT *)": "file is not allowed",
		"SELECT arrayMap(file, [" + path + "])":                    "file is not allowed",
		"SELECT * FROM merge('^calls$')":                           "merge is not allowed",
		"SELECT 1 SETTINGS readonly = 1":                           "SETTINGS and APPLY",
		"SELECT * APPLY toString FROM numbers(1)":                  "SETTINGS and APPLY",
		"SELECT FROM WHERE (":                                      "Syntax error",
	} {
		assert.ErrorContains(t, r.guard(t.Context(), sql), want, sql)
	}
	assert.ErrorContains(t, r.Explore(t.Context(), "SELECT * FROM merge('^calls$')", &keptTable{}), "not allowed")
}
