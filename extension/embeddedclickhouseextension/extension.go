package embeddedclickhouseextension

import (
	"context"
	"fmt"
	"os"

	"go.opentelemetry.io/collector/component"
	"go.uber.org/zap"

	"github.com/toolspan/toolspan/internal/base/datadir"
	"github.com/toolspan/toolspan/internal/storage/embedded"
	"github.com/toolspan/toolspan/internal/storage/engine"
)

type engineExtension struct {
	config *Config
	logger *zap.Logger
	engine *engine.Engine
	tables *datadir.Pin
}

func (e *engineExtension) Start(ctx context.Context, _ component.Host) error {
	started, err := engine.Start(ctx, engine.Options{
		Dir:       e.config.Directory,
		Shared:    true,
		MaxMemory: e.config.MaxMemoryMiB << 20,
		Progress:  os.Stderr,
		Logger:    e.logger,
	})
	if err != nil {
		return err
	}
	e.tables, err = datadir.NewPin(engine.DataDir(e.config.Directory))
	if err != nil {
		started.Close()
		return err
	}
	e.engine = started
	e.logger.Info("ClickHouse is running", zap.String("address", started.Addr()), zap.String("directory", e.config.Directory))
	return nil
}

// Dialler implements embedded.Provider.
func (e *engineExtension) Dialler() embedded.Dialler { return e.engine }

// CheckFiles implements embedded.Provider.
func (e *engineExtension) CheckFiles() error {
	if err := e.tables.Check(); err != nil {
		return fmt.Errorf("%w; restart the collector", err)
	}
	return nil
}

func (e *engineExtension) Shutdown(context.Context) error {
	if e.engine != nil {
		e.engine.Close()
		e.tables.Close()
		e.engine = nil
	}
	return nil
}
