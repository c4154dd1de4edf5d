package claudecodereceiver

import "github.com/toolspan/toolspan/internal/collector/fileconfig"

// Config configures the receiver.
type Config struct {
	// Files says where transcripts are, and how they are followed.
	Files fileconfig.Config `mapstructure:",squash"`
	// CAST is the path of CAST's database, which is read if it exists. The default is CAST's own. Empty means none.
	CAST string `mapstructure:"cast"`

	_ struct{}
}
