package desktoplogreceiver

import "github.com/toolspan/toolspan/internal/collector/lifecycle"

// Config configures the receiver.
type Config struct {
	// Files says where the logs are, and how they are followed.
	Files lifecycle.FileConfig `mapstructure:",squash"`

	_ struct{}
}
