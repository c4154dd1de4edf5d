// Package doctor checks an installation.
// It takes a data directory, serve's plan and the store, and gives findings, each of which says what to do if something is wrong.
package doctor

import (
	"fmt"

	"github.com/toolspan/toolspan/internal/base/datadir"
)

// Level is how bad a finding is.
type Level string

// These are the levels, spelt as they are printed.
const (
	OK Level = "ok"
	// Note is for what the user may want to change, though nothing is broken.
	Note Level = "note"
	Fail Level = "FAIL"
)

// Doctor runs the checks.
type Doctor struct {
	Dir datadir.Dir
	// Serving says whether a serve is running on Dir.
	Serving bool
	// Say is given each finding as it is made. The text may hold recorded names, and is not escaped for a terminal.
	Say func(level Level, topic, text string)
}

func (d Doctor) sayf(level Level, topic, format string, args ...any) {
	d.Say(level, topic, fmt.Sprintf(format, args...))
}
