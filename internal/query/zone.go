package query

import (
	"fmt"
	"math"
	"time"
)

// localDate returns SQL for the date of a time in a zone. It spells out the zone's offsets,
// since Go knows the local zone's rules on every system, and its name on few.
func localDate(column string, zone *time.Location) string {
	var starts, offsets []string
	for _, period := range zonePeriods(zone) {
		starts = append(starts, fmt.Sprint(period.start))
		offsets = append(offsets, fmt.Sprint(period.offset))
	}
	unixTime := "toInt64(toUnixTimestamp(" + column + "))"
	offset := fmt.Sprintf("transform(roundDown(%s, [%s]), [%[2]s], [%s], toInt64(0))", unixTime, list(starts...), list(offsets...))
	return fmt.Sprintf("toDate(toDateTime(%s + %s, 'UTC'))", unixTime, offset)
}

// zonePeriod is a zone's offset from a Unix time on, both in seconds.
type zonePeriod struct {
	start  int64
	offset int
}

// zonePeriods returns a zone's offsets for all that ClickHouse's DateTime holds, which is from 1970 to 2106.
func zonePeriods(zone *time.Location) (periods []zonePeriod) {
	for at := time.Unix(0, 0).In(zone); !at.IsZero() && at.Unix() <= math.MaxUint32; at = nextZoneBound(at) {
		_, offset := at.Zone()
		if len(periods) == 0 || periods[len(periods)-1].offset != offset {
			periods = append(periods, zonePeriod{start: at.Unix(), offset: offset})
		}
	}
	return periods
}

// nextZoneBound returns a later time, up to which the offset of a time holds, or zero if that holds for ever.
func nextZoneBound(at time.Time) time.Time {
	_, end := at.ZoneBounds()
	if end.IsZero() || end.After(at) {
		return end
	}
	// Where a zone's file has a rule in place of a list, Go ends each year after 365 days.
	// On the last day of a leap year, that end has passed.
	return time.Date(at.UTC().Year()+1, 1, 1, 0, 0, 0, 0, time.UTC).In(at.Location())
}
