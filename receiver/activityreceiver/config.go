package activityreceiver

import (
	"errors"

	"go.opentelemetry.io/collector/config/confighttp"
)

// Config configures the receiver.
type Config struct {
	// Server is the listener. The default is 127.0.0.1:8030, with requests of at most 32 MiB.
	Server confighttp.ServerConfig `mapstructure:",squash"`

	_ struct{}
}

// Validate implements confmap's validator.
func (c *Config) Validate() error {
	if c.Server.NetAddr.Endpoint == "" {
		return errors.New("endpoint must be an address to listen on")
	}
	return nil
}
