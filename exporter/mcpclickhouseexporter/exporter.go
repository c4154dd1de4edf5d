package mcpclickhouseexporter

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/exporter"
	"go.uber.org/zap"

	"github.com/toolspan/toolspan/internal/engine"
	"github.com/toolspan/toolspan/internal/lifecycle"
	"github.com/toolspan/toolspan/internal/record"
	"github.com/toolspan/toolspan/internal/spool"
	"github.com/toolspan/toolspan/internal/store"
)

// patience is how long starting and stopping wait for ClickHouse. Whatever is left waits in the spool.
const patience = 5 * time.Second

// spooling acknowledges one signal's data once it is on disk, and inserts it from there in batches.
type spooling struct {
	config *Config
	logger *zap.Logger
	dir    string
	writer *spool.Writer
	reader *spool.Reader
	store  *store.Store
	worker lifecycle.Worker
}

func newExporter(settings exporter.Settings, config *Config, signal string) *spooling {
	dir := filepath.Join(config.Spool.Directory, url.PathEscape(settings.ID.String()), signal)
	return &spooling{config: config, logger: settings.Logger, dir: dir, writer: spool.NewWriter(dir, config.Spool.MaxSizeMiB<<20)}
}

func (e *spooling) start(ctx context.Context, host component.Host) error {
	target, err := e.target(host)
	if err != nil {
		return err
	}
	opened, err := store.Open(target)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	// Any other failure may pass, and each insert migrates first.
	if err := opened.Migrate(ctx); store.Refused(err) {
		return errors.Join(err, opened.Close())
	} else if err != nil {
		e.logger.Warn("ClickHouse is not ready; data will wait on disk", zap.Error(err))
	}
	e.store = opened
	e.reader = record.Sink{Traces: opened.WriteTraces, Logs: opened.WriteLogs}.SpoolReader(e.dir, e.logger)
	e.worker.Start(e.reader.Run)
	return nil
}

func (e *spooling) target(host component.Host) (store.Target, error) {
	if e.config.Embedded == nil {
		return store.External(string(e.config.DSN))
	}
	provider, ok := host.GetExtensions()[*e.config.Embedded].(engine.Provider)
	if !ok {
		return store.Target{}, fmt.Errorf("embedded: %q is not an embeddedclickhouse extension listed in service::extensions", e.config.Embedded)
	}
	return store.Embedded(provider.Engine(), engine.Writer), nil
}

// accept spools an encoded request. A full spool or disk gives an error that senders retry.
func (e *spooling) accept(request []byte, err error) error {
	if err != nil {
		return consumererror.NewPermanent(err)
	}
	if err = e.writer.Append(request); errors.Is(err, spool.ErrRecordSize) {
		return consumererror.NewPermanent(err)
	}
	return err
}

func (e *spooling) shutdown(ctx context.Context) error {
	e.writer.Close()
	if e.store == nil {
		return nil
	}
	err := e.worker.Stop(ctx)
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if err := e.reader.Drain(ctx); err != nil {
		e.logger.Warn("Some data waits on disk for the next start", zap.String("spool", e.dir), zap.Error(err))
	}
	err = errors.Join(err, e.store.Close())
	e.store = nil
	return err
}
