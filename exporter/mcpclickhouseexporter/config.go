package mcpclickhouseexporter

import (
	"errors"
	"time"

	"github.com/toolspan/toolspan/internal/collector/spoolexporter"
	"github.com/toolspan/toolspan/internal/collector/storeconfig"
)

// Config configures the exporter.
type Config struct {
	// Store is the ClickHouse to write to.
	Store storeconfig.Config `mapstructure:",squash"`
	// Retention is the age at which data is deleted. Zero, the default, is never.
	Retention time.Duration `mapstructure:"retention"`
	// ContentRetention is the age at which only the content is deleted. Zero, the default, is never.
	ContentRetention time.Duration `mapstructure:"content_retention"`
	// Spool is where data waits between its acknowledgement and its insert.
	Spool spoolexporter.Config `mapstructure:"spool"`

	_ struct{}
}

// Validate implements confmap's validator.
func (c *Config) Validate() error {
	if c.Retention < 0 || c.ContentRetention < 0 {
		return errors.New("retention and content_retention cannot be negative")
	}
	return nil
}
