package cli

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolspan/toolspan/internal/collector/distribution"
)

func TestOnlyAServeThatIsNotSharedAnnouncesItsToken(t *testing.T) {
	const token = "the-token-of-the-page"
	plan := &distribution.Plan{Page: "http://127.0.0.1:8031", TokenFile: filepath.Join(t.TempDir(), "page.token")}
	require.NoError(t, os.WriteFile(plan.TokenFile, []byte(token), 0o600))
	assert.Equal(t, "  Content    not kept\n  Page       http://127.0.0.1:8031/?token="+token+"\n", announcement(plan, false))

	shared := announcement(plan, true)
	assert.NotContains(t, shared, token)
	assert.Contains(t, shared, plan.TokenFile)
}
