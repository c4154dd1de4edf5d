package desktoplogreceiver

import (
	"errors"
	"fmt"
	"time"

	"github.com/toolspan/toolspan/internal/redact"
	"github.com/toolspan/toolspan/internal/tail"
)

// Config configures the receiver.
type Config struct {
	// Directories are the folders to look in. Empty means all that Claude Desktop uses on this system.
	Directories []string `mapstructure:"directories"`
	// Exclude lists globs for files or folders that are not read.
	Exclude []string `mapstructure:"exclude"`
	// Bookmarks is the folder that keeps how far each file has been read. The default is in the data directory.
	Bookmarks string `mapstructure:"bookmarks"`
	// PollInterval is the time between looks at the files. The default is 500ms.
	PollInterval time.Duration `mapstructure:"poll_interval"`
	// Redaction should equal the mcp processor's. It applies here too, because bookmarks hold open requests.
	Redaction redact.Config `mapstructure:"redaction"`

	_ struct{}
}

// Validate implements confmap's validator.
func (c *Config) Validate() error {
	if c.Bookmarks == "" {
		return errors.New("bookmarks must name a folder")
	}
	if c.PollInterval <= 0 {
		return errors.New("poll_interval must be positive")
	}
	if err := tail.CheckGlobs(c.Exclude); err != nil {
		return fmt.Errorf("exclude: %w", err)
	}
	return nil
}
