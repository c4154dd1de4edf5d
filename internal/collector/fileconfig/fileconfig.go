// Package fileconfig takes the YAML that the receivers which follow files have in common, and gives each its redactor
// and the path of its bookmarks.
package fileconfig

import (
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/config/configoptional"

	"github.com/toolspan/toolspan/internal/base/datadir"
	"github.com/toolspan/toolspan/internal/collector/redactrules"
	"github.com/toolspan/toolspan/internal/process/redact"
	"github.com/toolspan/toolspan/internal/source/tail"
)

const defaultPollInterval = 500 * time.Millisecond

// Config says where files are, and how they are followed.
type Config struct {
	// Directories are the folders to look in. Empty means all that the program uses on this system.
	Directories []string `mapstructure:"directories"`
	// Exclude lists globs for files or folders that are not read.
	Exclude []string `mapstructure:"exclude"`
	// Bookmarks is the folder that keeps how far each file has been read. The default is in the data directory.
	Bookmarks string `mapstructure:"bookmarks"`
	// PollInterval is the time between looks at the files. The default is 500ms.
	PollInterval time.Duration `mapstructure:"poll_interval"`
	// Redaction replaces the mcp processor's rules, which are the default.
	// A receiver redacts for itself, because its bookmarks hold the calls that are still open.
	Redaction configoptional.Optional[redact.Config] `mapstructure:"redaction"`
}

// Default returns the defaults.
func Default() Config {
	return Config{
		Bookmarks:    datadir.Default().Bookmarks(),
		PollInterval: defaultPollInterval,
		Redaction:    configoptional.Default(redact.DefaultConfig()),
	}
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

// Redactor returns the redactor of a receiver that is starting. It has the receiver's own rules, or else the mcp processor's.
func (c Config) Redactor(host component.Host, settings component.TelemetrySettings) (*redact.Redactor, error) {
	if c.Redaction.HasValue() {
		return redact.New(*c.Redaction.Get())
	}
	return redact.New(redactrules.Find(host, settings).Rules())
}

// StatePath returns the file of one receiver's bookmarks.
func (c Config) StatePath(id component.ID) string {
	return filepath.Join(c.Bookmarks, url.PathEscape(id.String())+".json")
}
