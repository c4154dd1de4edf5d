package desktoplogreceiver

import "github.com/toolspan/toolspan/internal/collector/fileconfig"

// Config configures the receiver.
type Config struct {
	// Files says where the logs are, and how they are followed.
	Files fileconfig.Config `mapstructure:",squash"`

	_ struct{}
}
