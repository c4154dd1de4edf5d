package query

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSharedReadersAskOnceAndKeepTheirZones(t *testing.T) {
	type draw struct {
		Time time.Time
		Lot  uint64
	}
	db := newReader(t).db
	read := func(shared *Shared, zone *time.Location) draw {
		rows, err := readText[draw](t.Context(), shared.Reader(zone), "SELECT toDateTime(0) AS time, rand64() AS lot")
		require.NoError(t, err)
		return rows[0]
	}
	shared := Share(db)
	here := read(shared, time.UTC)
	there := read(shared, time.FixedZone("", 3600))
	assert.Equal(t, here.Lot, there.Lot)
	assert.Equal(t, []int{0, 1}, []int{here.Time.Hour(), there.Time.Hour()})
	assert.NotEqual(t, here.Lot, read(Share(db), time.UTC).Lot)

	_, err := readText[draw](t.Context(), shared.Reader(time.UTC), "SELECT nothing")
	assert.Error(t, err)
}
