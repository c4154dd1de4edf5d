package mcpprocessor

import "github.com/toolspan/toolspan/internal/redact"

// RedactionConfig adds to the built-in redaction rules.
type RedactionConfig = redact.Config

// Config configures the processor.
type Config struct {
	// Redaction says what is masked, capped or dropped beyond the defaults.
	Redaction RedactionConfig `mapstructure:"redaction"`

	_ struct{}
}
