package query

import (
	"archive/zip"
	"fmt"
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"sort"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// everyZone returns each of Go's own zones, whose files are slim, and the system's file for it, which is often fat.
func everyZone(t *testing.T) (zones []*time.Location) {
	root, err := exec.CommandContext(t.Context(), "go", "env", "GOROOT").Output()
	require.NoError(t, err)
	archive, err := zip.OpenReader(filepath.Join(strings.TrimSpace(string(root)), "lib", "time", "zoneinfo.zip"))
	require.NoError(t, err)
	defer archive.Close()
	for _, file := range archive.File {
		for _, files := range []fs.FS{archive, os.DirFS("/usr/share/zoneinfo")} {
			data, err := fs.ReadFile(files, file.Name)
			if err != nil {
				continue
			}
			zone, err := time.LoadLocationFromTZData(file.Name, data)
			require.NoError(t, err)
			zones = append(zones, zone)
		}
	}
	require.Greater(t, len(zones), 500)
	return zones
}

// instants returns times from 1970 to 2105: some by chance, and those around each change of offset and each leap year's end.
func instants(random *rand.Rand, periods []zonePeriod) (seconds []int64) {
	const day = 24 * 60 * 60
	for range 500 {
		seconds = append(seconds, day+random.Int64N(math.MaxUint32-2*day))
	}
	for _, period := range periods[1:] {
		seconds = append(seconds, period.start-1, period.start)
	}
	for year := 1972; year < 2106; year += 4 {
		seconds = append(seconds, time.Date(year, 12, 31, 0, 0, 0, 0, time.UTC).Unix()+random.Int64N(2*day))
	}
	return seconds
}

func TestThePeriodsOfEveryZoneGiveGosOffsets(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for _, zone := range everyZone(t) {
		periods := zonePeriods(zone)
		require.Less(t, len(periods), 500, zone)
		for _, at := range instants(random, periods) {
			_, want := time.Unix(at, 0).In(zone).Zone()
			next := sort.Search(len(periods), func(i int) bool { return periods[i].start > at })
			if got := periods[next-1].offset; got != want {
				t.Fatalf("%s at %d has the offset %d, not %d", zone, at, want, got)
			}
		}
	}
}

func TestClickHouseGivesGosDays(t *testing.T) {
	r := newReader(t)
	random := rand.New(rand.NewPCG(1, 0))
	odd := " UTC America/New_York America/Santiago America/Nuuk Europe/Dublin Africa/Casablanca Asia/Kathmandu Australia/Lord_Howe Pacific/Apia "
	for _, zone := range everyZone(t) {
		if !strings.Contains(odd, " "+zone.String()+" ") {
			continue
		}
		var seconds, want []string
		for _, at := range instants(random, zonePeriods(zone)) {
			seconds = append(seconds, fmt.Sprint(at))
			want = append(want, time.Unix(at, 0).In(zone).Format(time.DateOnly))
		}
		got, err := readValues[string](t.Context(), r, statement{
			columns: "toString(" + localDate("at", zone) + ") AS value",
			from:    "(SELECT toDateTime64(arrayJoin([" + list(seconds...) + "]), 9, 'UTC') AS at)",
		})
		require.NoError(t, err)
		require.Equal(t, want, got, zone)
	}
}
