package storeconfig_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/config/configopaque"

	"github.com/toolspan/toolspan/internal/base/testkit"
	"github.com/toolspan/toolspan/internal/collector/collectortest"
	"github.com/toolspan/toolspan/internal/collector/storeconfig"
	"github.com/toolspan/toolspan/internal/storage/embedded"
)

func TestTheEmbeddedEngineMustBeAnExtensionThatRunsOne(t *testing.T) {
	id := component.MustNewID("embeddedclickhouse")
	config := storeconfig.Config{Embedded: &id}
	assert.Equal(t, []component.ID{id}, config.Dependencies())

	var otherExtension struct {
		component.StartFunc
		component.ShutdownFunc
	}
	for _, extensions := range []map[component.ID]component.Component{nil, {id: otherExtension}} {
		_, err := config.Open(collectortest.Host{Extensions: extensions}, embedded.Writer)
		require.ErrorContains(t, err, `embedded: "embeddedclickhouse" is not an embeddedclickhouse extension`)
	}
}

func TestAnExternalStoreOpensWhileItIsAway(t *testing.T) {
	config := storeconfig.Config{DSN: configopaque.String(fmt.Sprint("clickhouse://127.0.0.1:", testkit.FreePort()))}
	assert.Empty(t, config.Dependencies())
	db, err := config.Open(collectortest.HostOf(), embedded.Writer)
	require.NoError(t, err)
	require.NoError(t, db.Close())
}
