package cli

import (
	"time"

	"github.com/toolspan/toolspan/internal/when"
)

// moment is a flag for a time in the past.
type moment struct {
	text string
	at   time.Time
}

func (m *moment) Type() string   { return "WHEN" }
func (m *moment) String() string { return m.text }

func (m *moment) Set(text string) (err error) {
	m.text = text
	m.at, err = when.Parse(text, time.Now())
	return err
}

func (m *moment) or(fallback time.Time) time.Time {
	if m.text == "" {
		return fallback
	}
	return m.at
}
