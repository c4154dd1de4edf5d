package query

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func inZone(t *testing.T, name, at string) time.Time {
	zone, err := time.LoadLocation(name)
	require.NoError(t, err)
	parsed, err := time.ParseInLocation("2006-01-02 15:04", at, zone)
	require.NoError(t, err)
	return parsed
}

func TestEdgesFollowTheZonesClock(t *testing.T) {
	for _, test := range []struct {
		zone, from   string
		length, step time.Duration
		want         []string
	}{
		{"UTC", "2026-09-07 12:03", 8 * time.Minute, 5 * time.Minute, []string{"07 12:00", "07 12:05", "07 12:10", "07 12:15"}},
		{"UTC", "2026-09-07 12:00", 10 * time.Minute, 5 * time.Minute, []string{"07 12:00", "07 12:05", "07 12:10"}},
		{"Asia/Tokyo", "2026-09-07 14:00", 9 * time.Hour, 6 * time.Hour, []string{"07 12:00", "07 18:00", "08 00:00"}},
		{"Asia/Kolkata", "2026-09-07 14:00", time.Hour, 3 * time.Hour, []string{"07 11:30", "07 14:30", "07 17:30"}},
		{"Asia/Kolkata", "2026-09-07 14:00", day, day, []string{"07 00:00", "08 00:00", "09 00:00"}},
		{"Europe/Oslo", "2026-03-28 09:00", 3 * day, 2 * day, []string{"28 00:00", "30 00:00", "01 00:00"}},
		{"America/Santiago", "2026-09-05 09:00", day, day, []string{"05 00:00", "06 01:00", "07 00:00"}},
	} {
		from := inZone(t, test.zone, test.from)
		var got []string
		for _, edge := range Edges(Range{From: from, To: from.Add(test.length)}, test.step) {
			got = append(got, edge.Format("02 15:04"))
		}
		assert.Equal(t, test.want, got, "%+v", test)
	}
}

func TestEdgesRiseAndJustCoverTheRange(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, zone := range []string{"America/Santiago", "America/Havana", "Australia/Lord_Howe", "Asia/Kathmandu", "Africa/Cairo", "Pacific/Apia"} {
		for range 1000 {
			step := []time.Duration{15 * time.Second, time.Hour, 3 * time.Hour, 12 * time.Hour, day, 3 * day}[random.IntN(6)]
			from := inZone(t, zone, "2011-01-01 00:00").Add(time.Duration(random.Int64N(int64(5000 * day))))
			to := from.Add(1 + time.Duration(random.Int64N(int64(80*step))))
			edges := Edges(Range{From: from, To: to}, step)
			last := len(edges) - 1
			require.True(t, slices.IsSortedFunc(edges, time.Time.Compare), "%v %v", from, step)
			require.True(t, !edges[0].After(from) && edges[1].After(from) && edges[last-1].Before(to) && !edges[last].Before(to), "%v %v", from, step)
		}
	}
}

// A rollup's hour cannot be given to either day where midnight falls within it.
func TestDayBucketsAreThoseOfTheReadersZone(t *testing.T) {
	db := newReader(t).db
	for _, name := range []string{"Asia/Tokyo", "Asia/Kolkata", "America/St_Johns"} {
		r := NewReader(db, inZone(t, name, "2026-01-01 00:00").Location())
		filter := CallFilter{Range: bulkDays}
		want := map[string]uint64{}
		slowest := map[string]float64{}
		for _, call := range ask(r.LatestCalls(t.Context(), filter, nil, 0)).get(t) {
			date := call.Time.Format("2 Jan 00:00")
			want[date]++
			slowest[date] = max(slowest[date], *call.DurationMs)
		}
		got := map[string]uint64{}
		for _, point := range ask(r.TrafficOverTime(t.Context(), filter, day)).get(t) {
			date := point.Time.Format("2 Jan 15:04")
			got[date] = point.Calls
			assert.LessOrEqual(t, *point.P99Ms, slowest[date])
		}
		assert.Equal(t, want, got, name)
	}
}
