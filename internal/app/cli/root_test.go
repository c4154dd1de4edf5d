package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/toolspan/toolspan/internal/base/testkit"
)

func TestAnErrorGivesAStatusAndIsPrintedSafely(t *testing.T) {
	for _, c := range []struct {
		err     error
		status  int
		printed string
	}{
		{err: nil, status: 0},
		{err: fmt.Errorf("drift: %w", exitCode(2)), status: 2},
		{err: fmt.Errorf("importing: %w", context.Canceled), status: 130},
		{err: errors.New("bad\x1b[2J " + testkit.Token(1)), status: 1, printed: `toolspan: bad\x1b[2J [REDACTED:github-token]` + "\n"},
	} {
		var stderr strings.Builder
		assert.Equal(t, c.status, conclude(&stderr, c.err), "for %v", c.err)
		assert.Equal(t, c.printed, stderr.String())
	}
}
