package mcpclickhouseexporter

import (
	"errors"
	"fmt"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/config/configopaque"

	"github.com/toolspan/toolspan/internal/store"
)

// Config configures the exporter. Set either DSN or Embedded.
type Config struct {
	// DSN names an external server, as in clickhouse://user:password@host:9000/toolspan.
	DSN configopaque.String `mapstructure:"dsn"`
	// Embedded names the embeddedclickhouse extension to write to.
	Embedded *component.ID `mapstructure:"embedded"`
	// Spool is where data waits between its acknowledgement and its insert.
	Spool SpoolConfig `mapstructure:"spool"`

	_ struct{}
}

// SpoolConfig configures the queue on disk.
type SpoolConfig struct {
	// Directory has a folder for each exporter and signal. The default is in the data directory.
	Directory string `mapstructure:"directory"`
	// MaxSizeMiB is the size, for each signal, from which senders are told to retry. The default is 4096.
	MaxSizeMiB int64 `mapstructure:"max_size_mib"`

	_ struct{}
}

// Validate implements confmap's validator.
func (c *Config) Validate() error {
	if (c.DSN == "") == (c.Embedded == nil) {
		return errors.New("set either dsn or embedded")
	}
	if c.DSN != "" {
		if _, err := store.External(string(c.DSN)); err != nil {
			return fmt.Errorf("dsn: %w", err)
		}
	}
	if c.Spool.Directory == "" {
		return errors.New("spool::directory must name a folder")
	}
	if c.Spool.MaxSizeMiB < 1 || c.Spool.MaxSizeMiB > 1<<30 {
		return errors.New("spool::max_size_mib must be at least 1")
	}
	return nil
}
