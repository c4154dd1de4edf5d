// Package collectortest takes a component's factory and the YAML in its testdata, and gives tests its configs
// and a host to start it in.
package collectortest

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/confmap/confmaptest"
	"go.yaml.in/yaml/v3"
)

// GoodConfig returns the config in a component's testdata/good.yaml, which must be valid.
func GoodConfig(t *testing.T, factory component.Factory) component.Config {
	t.Helper()
	conf, err := confmaptest.LoadConf(filepath.Join("testdata", "good.yaml"))
	require.NoError(t, err)
	config, err := Load(factory, conf.ToStringMap())
	require.NoError(t, err)
	return config
}

// BadConfig is one entry of a component's testdata/bad.yaml.
type BadConfig struct {
	Config map[string]any `yaml:"config"`
	// Error is a part of the message that refuses the config. It names the key that is wrong.
	Error string `yaml:"error"`
}

// BadConfigs returns the entries for the component in a folder.
func BadConfigs(t *testing.T, componentDir string) []BadConfig {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(componentDir, "testdata", "bad.yaml"))
	require.NoError(t, err)
	var entries []BadConfig
	require.NoError(t, yaml.Unmarshal(text, &entries))
	require.NotEmpty(t, entries)
	for _, entry := range entries {
		require.NotEmpty(t, entry.Error, "the error for %v", entry.Config)
	}
	return entries
}

// RefusesBadConfigs checks each entry of a component's testdata/bad.yaml.
func RefusesBadConfigs(t *testing.T, factory component.Factory) {
	t.Helper()
	for _, bad := range BadConfigs(t, ".") {
		_, err := Load(factory, bad.Config)
		assert.ErrorContains(t, err, bad.Error, "the config %v", bad.Config)
	}
}

// Load does what a Collector does with a component's settings: it puts them over the defaults, and validates the result.
func Load(factory component.Factory, settings map[string]any) (component.Config, error) {
	config := factory.CreateDefaultConfig()
	if err := confmap.NewFromStringMap(settings).Unmarshal(&config); err != nil {
		return nil, err
	}
	if err := confmap.Validate(config); err != nil {
		return nil, err
	}
	return config, nil
}
