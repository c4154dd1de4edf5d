package spoolexporter

import (
	"errors"

	"github.com/toolspan/toolspan/internal/base/datadir"
)

const (
	defaultSizeMiB = 4096
	// largestSizeMiB keeps the size in bytes far from overflowing.
	largestSizeMiB = 1 << 30
)

// Config configures an exporter's queue on disk.
type Config struct {
	// Directory has a folder for each exporter and signal. The default is in the data directory.
	Directory string `mapstructure:"directory"`
	// MaxSizeMiB is the size, for each signal, from which senders are told to retry. The default is 4096.
	MaxSizeMiB int64 `mapstructure:"max_size_mib"`
}

// DefaultConfig returns the defaults.
func DefaultConfig() Config {
	return Config{Directory: datadir.Default().Spool(), MaxSizeMiB: defaultSizeMiB}
}

// Validate implements confmap's validator.
func (c Config) Validate() error {
	if c.Directory == "" {
		return errors.New("directory must name a folder")
	}
	if c.MaxSizeMiB < 1 || c.MaxSizeMiB > largestSizeMiB {
		return errors.New("max_size_mib must be at least 1")
	}
	return nil
}
