package mcpprocessor

import "github.com/toolspan/toolspan/internal/process/redact"

// RedactionConfig adds to the built-in redaction rules.
type RedactionConfig = redact.Config

// Config configures the processor.
type Config struct {
	// Redaction says what is masked, capped or dropped beyond the defaults.
	Redaction RedactionConfig `mapstructure:"redaction"`
	// Baseline is the folder that remembers each server's definitions. The default is in the data directory.
	// If it is empty, they are forgotten at each restart.
	Baseline string `mapstructure:"baseline"`
	// ServerAliases maps a server's name in a client's config to the name that it gives itself,
	// where no recorded handshake shows the two together.
	ServerAliases map[string]string `mapstructure:"server_aliases"`

	_ struct{}
}
