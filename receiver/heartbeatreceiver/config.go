package heartbeatreceiver

import (
	"errors"
	"time"

	"github.com/toolspan/toolspan/internal/collector/heartbeat"
)

// Config configures the receiver.
type Config struct {
	// Interval is the time between heartbeats. The default is 1m. A loss or a refusal is reported sooner.
	Interval time.Duration `mapstructure:"interval"`
	// Role is "collector", the default, for one that should always run, or "laptop" for one that may sleep.
	Role string `mapstructure:"role"`
	// Spool is the folder whose backlog is reported. The default is the data directory's.
	Spool string `mapstructure:"spool"`

	_ struct{}
}

// Validate implements confmap's validator.
func (c *Config) Validate() error {
	if c.Interval < time.Second {
		return errors.New("interval must be at least 1s")
	}
	if c.Role != heartbeat.Collector && c.Role != heartbeat.Laptop {
		return errors.New("role must be collector or laptop")
	}
	return nil
}
