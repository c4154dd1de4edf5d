// Package fileconfig takes the YAML that the receivers which follow files have in common, and gives it checked.
package fileconfig

import (
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"time"

	"go.opentelemetry.io/collector/component"

	"github.com/toolspan/toolspan/internal/base/datadir"
	"github.com/toolspan/toolspan/internal/process/redact"
	"github.com/toolspan/toolspan/internal/source/tail"
)

// Config is the config that the receivers which follow files have in common.
type Config struct {
	// Directories are the folders to look in. Empty means all that the program uses on this system.
	Directories []string `mapstructure:"directories"`
	// Exclude lists globs for files or folders that are not read.
	Exclude []string `mapstructure:"exclude"`
	// Bookmarks is the folder that keeps how far each file has been read. The default is in the data directory.
	Bookmarks string `mapstructure:"bookmarks"`
	// PollInterval is the time between looks at the files. The default is 500ms.
	PollInterval time.Duration `mapstructure:"poll_interval"`
	// Redaction should equal the mcp processor's. It applies here too, because bookmarks hold open requests.
	Redaction redact.Config `mapstructure:"redaction"`
}

// Default returns the defaults.
func Default() Config {
	return Config{Bookmarks: datadir.Default().Bookmarks(), PollInterval: 500 * time.Millisecond, Redaction: redact.DefaultConfig()}
}

// Validate implements confmap's validator.
func (c Config) Validate() error {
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

// StatePath returns the file of one receiver's bookmarks.
func (c Config) StatePath(id component.ID) string {
	return filepath.Join(c.Bookmarks, url.PathEscape(id.String())+".json")
}
