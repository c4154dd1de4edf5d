package web

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/toolspan/toolspan/internal/base/clock"
	"github.com/toolspan/toolspan/internal/query"
)

const (
	day = 24 * time.Hour
	// allTime is the preset that starts with the oldest data.
	allTime = "all"
	// mostBuckets is about how many time buckets a chart has at most.
	mostBuckets = 80
)

// steps are the widths of buckets, up to a day. Wider ones are whole days.
var steps = []time.Duration{
	time.Second, 5 * time.Second, 15 * time.Second, time.Minute, 5 * time.Minute, 15 * time.Minute,
	time.Hour, 3 * time.Hour, 6 * time.Hour, 12 * time.Hour, day,
}

// Ranges are the presets.
func (*visit) Ranges() []string { return []string{"1h", "24h", "7d", "30d", allTime} }

// readRange sets Range, From and To from the URL. If that gives no start, the usual preset does.
func (v *visit) readRange(ctx context.Context, usual string) error {
	now := time.Now().In(v.zone)
	to, err := v.rangeEnd(now)
	if err != nil {
		return err
	}
	if v.Query.Get("from") == "" {
		v.Range = cmp.Or(v.Query.Get("range"), usual)
	}
	from, err := v.rangeStart(ctx, now, to)
	if err != nil {
		return err
	}
	if from.Before(time.Unix(0, 0)) || to.After(query.Forever) || !from.Before(to) {
		return badRequest(errors.New("the range must start before it ends, and not before 1970"))
	}
	v.From = from.Truncate(time.Second)
	v.To = to.Truncate(time.Second)
	return nil
}

func (v *visit) rangeEnd(now time.Time) (time.Time, error) {
	if v.Query.Get("to") == "" {
		return now.Add(query.ClockSkew), nil
	}
	return parseMoment(v.Query.Get("to"), now)
}

func (v *visit) rangeStart(ctx context.Context, now, end time.Time) (time.Time, error) {
	if v.Range == allTime {
		return v.reader.Beginning(ctx, end)
	}
	return parseMoment(cmp.Or(v.Range, v.Query.Get("from")), now)
}

// parseMoment reads an age or a time, and gives it in now's zone.
func parseMoment(text string, now time.Time) (time.Time, error) {
	at, err := clock.Parse(text, now)
	if err != nil {
		return time.Time{}, badRequest(err)
	}
	return at.In(now.Location()), nil
}

// during is the range that readRange has set.
func (v *visit) during() query.Range { return query.Range{From: v.From, To: v.To} }

// step returns the width of the range's buckets.
func (v *visit) step() time.Duration {
	length := v.To.Sub(v.From)
	for _, step := range steps {
		if length <= mostBuckets*step {
			return step
		}
	}
	return (length/mostBuckets/day + 1) * day
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
