package cli

import (
	"time"

	"github.com/toolspan/toolspan/internal/base/clock"
)

// moment is a flag for a time in the past.
type moment struct{ text string }

func (m *moment) Type() string   { return "WHEN" }
func (m *moment) String() string { return m.text }

func (m *moment) Set(text string) error {
	m.text = text
	_, err := clock.Parse(text, time.Now())
	return err
}

// in returns the time, with a date read in a zone, or the fallback if the flag was not given.
func (m *moment) in(zone *time.Location, fallback time.Time) time.Time {
	if at, err := clock.Parse(m.text, time.Now().In(zone)); err == nil {
		return at
	}
	return fallback
}

// age is a flag for a length of time, which may be in days.
type age struct{ value *time.Duration }

func (a age) Type() string { return "AGE" }

func (a age) String() string {
	if *a.value == 0 {
		return ""
	}
	return a.value.String()
}

func (a age) Set(text string) (err error) {
	*a.value, err = clock.Age(text)
	return err
}
