package tail_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/toolspan/toolspan/internal/source/tail"
)

func TestAGlobExcludesByAWholePathOrANameAtAnyLevel(t *testing.T) {
	const work, home = "/logs/work/a.log", "/logs/home/b.log"
	paths := []string{work, home}
	for glob, want := range map[string][]string{
		"a.log":         {home},
		"wo*":           {home},
		"/logs/work/":   {home},
		"/logs/*/b.log": {work},
		"*.log":         {},
		"/logs":         {},
		"log":           {work, home},
		"work/a.log":    {work, home},
	} {
		assert.Equal(t, want, tail.Without(paths, []string{"unrelated", glob}), glob)
	}
	assert.Equal(t, []string{work, home}, paths)
}

func TestABadGlobIsNamed(t *testing.T) {
	assert.NoError(t, tail.CheckGlobs([]string{"*.log"}))
	assert.ErrorContains(t, tail.CheckGlobs([]string{"*.log", "[a"}), `"[a"`)
}
