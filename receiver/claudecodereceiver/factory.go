//go:generate go tool -modfile=../../tools.mod mdatagen metadata.yaml

// Package claudecodereceiver takes Claude Code's transcripts and memory files and CAST's database, as they change,
// and gives spans and log records.
package claudecodereceiver

import (
	"go.opentelemetry.io/collector/receiver"

	"github.com/toolspan/toolspan/internal/collector/fileconfig"
	"github.com/toolspan/toolspan/internal/collector/sharedreceiver"
	"github.com/toolspan/toolspan/internal/source/cast"
	"github.com/toolspan/toolspan/receiver/claudecodereceiver/internal/metadata"
)

// NewFactory returns the receiver's factory.
func NewFactory() receiver.Factory {
	return sharedreceiver.NewFactory(metadata.Type, metadata.TracesStability, defaultConfig, prepare)
}

func defaultConfig() *Config {
	return &Config{Files: fileconfig.Default(), CAST: cast.DefaultPath()}
}
