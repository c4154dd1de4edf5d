package query

import (
	"context"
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

		"/** a/b * c /* within */ é */ # more\n#!and\r\n// more\n SELECT 1 -- last":                    1,
		"SELECT format('{} of {}', 'a', 'b') AS `a label`, '\\n' WHERE format('it''s {0}', 'a') != ''": 1,
		"SELECT file, lower(file) AS url FROM (SELECT 'a' AS file) GROUP BY file ORDER BY file":        1,
		"SELECT arrayStringConcat(file, ',') FROM (SELECT ['a'] AS file)":                              1,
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

		"/* /* */ SELECT */ DROP VIEW calls":               "only a query can run here",
		"/* SELECT 1":                                      "only a query can run here",
		"SELECT mapApply((file AS f), map(1, 2)) AS m":     "file is not allowed",
		"SELECT aiGenerate('a')":                           "aigenerate is not allowed",
		"SELECT * FROM format(Values, '(1)')":              "format is allowed here only",
		"SELECT 1 IN format('Values' AS `{}`, '(1)')":      "format is allowed here only",
		`DESCRIBE format('{"a":1}')`:                       "format is allowed here only",
		"SELECT arrayMap(file, [" + path + "]) AS `a\\nb`": "an alias with a line break",
		"SELECT arrayMap(file, [" + path + "]) \"a`\nb\"":  "an alias with a line break",
	} {
		assert.ErrorContains(t, r.guard(t.Context(), sql), want, sql)
	}
	assert.ErrorContains(t, r.Explore(t.Context(), "SELECT * FROM merge('^calls$')", &keptTable{}), "not allowed")
}

func TestErrorsSpeakOfWhatWasWritten(t *testing.T) {
	r := newReader(t)
	for sql, want := range map[string]string{
		"SELECT 1 2":      `position 10 \(2\)`,
		"SELECT 1 2\n, 3": `position 10 .*line 1, col 10\)`,
		"SELECT\n1 2":     `position 10 .*line 2, col 3\)`,
	} {
		assert.Regexp(t, want, r.Explore(t.Context(), sql, &keptTable{}).Error())
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	const slow = "SELECT sum(sleepEachRow(0.5)) FROM numbers(6)"
	assert.ErrorContains(t, r.Explore(ctx, slow, &keptTable{}), "took too long, and was stopped after")
}
