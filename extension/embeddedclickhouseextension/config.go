package embeddedclickhouseextension

import "errors"

const (
	leastMemoryMiB = 512
	// mostMemoryMiB keeps the size in bytes far from overflowing.
	mostMemoryMiB = 1 << 30
)

// Config configures the extension.
type Config struct {
	// Directory holds the database. The default is in the data directory.
	Directory string `mapstructure:"directory"`
	// MaxMemoryMiB caps ClickHouse's memory. Zero, the default, means half of the machine's.
	MaxMemoryMiB int64 `mapstructure:"max_memory_mib"`

	_ struct{}
}

// Validate implements confmap's validator.
func (c *Config) Validate() error {
	if c.Directory == "" {
		return errors.New("directory must name a folder")
	}
	if c.MaxMemoryMiB != 0 && (c.MaxMemoryMiB < leastMemoryMiB || c.MaxMemoryMiB > mostMemoryMiB) {
		return errors.New("max_memory_mib must be 0, or at least 512")
	}
	return nil
}
