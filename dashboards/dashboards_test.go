package dashboards_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolspan/toolspan/dashboards"
	"github.com/toolspan/toolspan/internal/query"
)

// provision writes a folder, and returns a way to read its files.
func provision(t *testing.T, p dashboards.Provisioning) (read func(name string) string) {
	dir := t.TempDir()
	require.NoError(t, p.Write(dir))
	return func(name string) string {
		text, err := os.ReadFile(filepath.Join(dir, name))
		require.NoError(t, err)
		return string(text)
	}
}

func TestDollarSignsAreNoVariables(t *testing.T) {
	read := provision(t, dashboards.Provisioning{Password: "pa$s", Path: "/etc/$grafana", HTTP: true})
	assert.Contains(t, read("datasources/toolspan.yaml"), "password: pa$$s")
	assert.Contains(t, read("datasources/toolspan.yaml"), "protocol: http")
	assert.Contains(t, read("dashboards/toolspan.yaml"), "path: /etc/$$grafana/dashboards/toolspan")
	assert.Contains(t, read("dashboards/toolspan/overview.json"), `"uid": "toolspan-overview"`)
}

func TestRulesAreRoutedOnlyToAWebhookThatIsGiven(t *testing.T) {
	const rules = "alerting/toolspan.yaml"
	assert.NotContains(t, provision(t, dashboards.Provisioning{})(rules), "receiver")
	routed := provision(t, dashboards.Provisioning{Webhook: "https://alerts.example/hook"})(rules)
	assert.Contains(t, routed, "url: https://alerts.example/hook")
	assert.Equal(t, len(query.AlertRules()), strings.Count(routed, "receiver: toolspan"))
}

func TestAFolderThatCannotBeMadeIsAnError(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(file, nil, 0o600))
	assert.Error(t, dashboards.Provisioning{}.Write(file))
}

func TestTheWayToTheServerReachesTheDataSource(t *testing.T) {
	const source = "datasources/toolspan.yaml"
	usual := provision(t, dashboards.Provisioning{TLS: true})(source)
	assert.Contains(t, usual, "tlsSkipVerify: false")
	assert.NotContains(t, usual, "Timeout")

	special := provision(t, dashboards.Provisioning{
		HTTP: true, TLS: true, SkipVerify: true, HTTPPath: "/db/clickhouse", DialTimeout: 200 * time.Millisecond, QueryTimeout: 2 * time.Minute,
	})(source)
	for _, line := range []string{"secure: true", "tlsSkipVerify: true", "path: /db/clickhouse", `dialTimeout: "1"`, `queryTimeout: "120"`} {
		assert.Contains(t, special, line)
	}
}
