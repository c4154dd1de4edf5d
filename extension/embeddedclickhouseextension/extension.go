package embeddedclickhouseextension

import (
	"context"
	"os"

	"go.opentelemetry.io/collector/component"
	"go.uber.org/zap"

	"github.com/toolspan/toolspan/internal/storage/embedded"
	"github.com/toolspan/toolspan/internal/storage/engine"
)

type engineExtension struct {
	config *Config
	logger *zap.Logger
	engine *engine.Engine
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
	e.engine = started
	e.logger.Info("ClickHouse is running", zap.String("address", started.Addr()), zap.String("directory", e.config.Directory))
	return nil
}

// Dialler implements embedded.Provider.
func (e *engineExtension) Dialler() embedded.Dialler { return e.engine }

func (e *engineExtension) Shutdown(context.Context) error {
	if e.engine != nil {
		e.engine.Close()
		e.engine = nil
	}
	return nil
}
