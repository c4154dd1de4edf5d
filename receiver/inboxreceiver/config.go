package inboxreceiver

import "errors"

// Config configures the receiver.
type Config struct {
	// Directory is where wrap and proxy leave their records. The default is the data directory's inbox.
	Directory string `mapstructure:"directory"`
	// Peek leaves the records where they are, as a dry run must.
	Peek bool `mapstructure:"peek"`

	_ struct{}
}

// Validate implements confmap's validator.
func (c *Config) Validate() error {
	if c.Directory == "" {
		return errors.New("directory must name a folder")
	}
	return nil
}
