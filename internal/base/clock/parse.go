// Package clock takes the times and ages that people type, and gives times and durations. It also has a pause that a context can end.
package clock

import (
	"fmt"
	"time"

	"github.com/prometheus/common/model"
)

// Age reads a length of time such as 90m, 1.5h, 7d or 2w.
func Age(text string) (time.Duration, error) {
	if age, err := time.ParseDuration(text); err == nil && age >= 0 {
		return age, nil
	}
	age, err := model.ParseDuration(text)
	if err != nil {
		return 0, fmt.Errorf("%q is not a length of time such as 90m, 24h or 7d", text)
	}
	return time.Duration(age), nil
}

// layouts are the forms of a date or time that Parse accepts.
var layouts = []string{time.RFC3339Nano, time.DateOnly, time.DateTime, "2006-01-02T15:04:05", "2006-01-02 15:04", "2006-01-02T15:04"}

// Parse reads an age before now, or a date or time. A date or time with no zone is taken to be in the zone of now.
func Parse(text string, now time.Time) (time.Time, error) {
	if age, err := Age(text); err == nil {
		return now.Add(-age), nil
	}
	for _, layout := range layouts {
		if at, err := time.ParseInLocation(layout, text, now.Location()); err == nil {
			return at, nil
		}
	}
	return time.Time{}, fmt.Errorf("%q is not an age such as 24h or 7d, or a time such as 2026-03-01 or 2026-03-01T14:00", text)
}
