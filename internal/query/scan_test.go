package query

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestColumnsFillFields(t *testing.T) {
	r := newReader(t)
	r.zone = time.FixedZone("east", 2*60*60)
	type row struct {
		Latency
		Time      time.Time
		CallCount uint64
		Size      float64
		Name      string
	}
	const sql = "SELECT 1.5 AS p50_ms, NULL AS p95_ms, toDateTime('2026-01-01 10:00:00', 'UTC') AS time, " +
		"toUInt8(3) AS call_count, 4 AS size, NULL AS name"
	assert.Equal(t, []string{"1.5|-|-|12:00|3|4|"}, ask(readText[row](t.Context(), r, sql)).rows(t))
}

func TestAColumnThatFitsNoFieldIsAnError(t *testing.T) {
	r := newReader(t)
	type row struct {
		Calls  uint64
		Name   string
		hidden string //nolint:unused // a column must not be taken to fill it
	}
	for sql, want := range map[string]string{
		"SELECT 1 AS calls, 2 AS cals":         "the column cals matches no field",
		"SELECT 1 AS cals WHERE 0":             "the column cals matches no field",
		"SELECT count()":                       "the column count() matches no field",
		"SELECT 'x' AS hidden":                 "the column hidden matches no field",
		"SELECT 65 AS name":                    "a uint8 does not fit in a string",
		"SELECT 1.5 AS calls":                  "a float64 does not fit in a uint64",
		"SELECT -1 AS calls":                   "a int8 does not fit in a uint64",
		"SELECT 'many' AS calls, 'x' AS name ": "reading the field Calls",
	} {
		_, err := readText[row](t.Context(), r, sql)
		assert.ErrorContains(t, err, want, sql)
	}
}
