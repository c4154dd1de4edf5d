// Package storeconfig takes the YAML that names a ClickHouse, and gives a connection to it.
// It reaches the embedded engine only through the extension that runs it, so it links no engine.
package storeconfig

import (
	"errors"
	"fmt"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/config/configopaque"

	"github.com/toolspan/toolspan/internal/storage/connection"
	"github.com/toolspan/toolspan/internal/storage/embedded"
)

// Patience is how long a component waits for ClickHouse before it goes on without it.
const Patience = 5 * time.Second

// Config names a ClickHouse. Set either DSN or Embedded.
type Config struct {
	// DSN names an external server, as in clickhouse://user:password@host:9000/toolspan.
	DSN configopaque.String `mapstructure:"dsn"`
	// Embedded names an embeddedclickhouse extension.
	Embedded *component.ID `mapstructure:"embedded"`
}

// Validate implements confmap's validator.
func (c Config) Validate() error {
	if (c.DSN == "") == (c.Embedded == nil) {
		return errors.New("set either dsn or embedded")
	}
	if c.DSN == "" {
		return nil
	}
	if _, err := connection.External(string(c.DSN)); err != nil {
		return fmt.Errorf("dsn: %w", err)
	}
	return nil
}

// Open returns a connection, which the caller must close. The login is one of the embedded engine's; a DSN has its own.
func (c Config) Open(host component.Host, login string) (*connection.DB, error) {
	if c.Embedded == nil {
		target, err := connection.External(string(c.DSN))
		if err != nil {
			return nil, err
		}
		return connection.Open(target)
	}
	provider, ok := host.GetExtensions()[*c.Embedded].(embedded.Provider)
	if !ok {
		return nil, fmt.Errorf("embedded: %q is not an embeddedclickhouse extension listed in service::extensions", c.Embedded)
	}
	return connection.Open(connection.Embedded(provider.Dialler(), login))
}

// CheckFiles is embedded.Provider's, for a Config that could be opened. An external server has no such fault.
func (c Config) CheckFiles(host component.Host) error {
	if c.Embedded == nil {
		return nil
	}
	return host.GetExtensions()[*c.Embedded].(embedded.Provider).CheckFiles()
}

// Dependencies returns the extension that must start first, if there is one.
func (c Config) Dependencies() []component.ID {
	if c.Embedded == nil {
		return nil
	}
	return []component.ID{*c.Embedded}
}
