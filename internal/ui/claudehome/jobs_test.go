package claudehome

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolspan/toolspan/internal/base/testkit"
	"github.com/toolspan/toolspan/internal/process/redact"
)

func TestJobsAreTheCrontabsLinesAboutClaudeOrCAST(t *testing.T) {
	home := Home{Redactor: redact.Default()}
	secret := testkit.Token(3)
	jobs := home.jobsIn("# claude runs at night\n0 1 * * * backup\n  0 2 * * * CAST tidy\n0 3 * * * claude -p " + secret + "\n")
	require.Len(t, jobs, 2)
	assert.Equal(t, "0 2 * * * CAST tidy", jobs[0])
	assert.Contains(t, jobs[1], "claude -p [REDACTED")
}
