// Package spoolexporter takes a way to encode batches and a destination for them, and gives an exporter with a queue on disk.
package spoolexporter

import (
	"context"
	"errors"
	"net/url"
	"path/filepath"
	"sync"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/exporter"
	"go.opentelemetry.io/collector/exporter/exporterhelper"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.uber.org/zap"

	"github.com/toolspan/toolspan/internal/base/datadir"
	"github.com/toolspan/toolspan/internal/collector/health"
	"github.com/toolspan/toolspan/internal/collector/worker"
	"github.com/toolspan/toolspan/internal/deliver"
	"github.com/toolspan/toolspan/internal/deliver/spool"
)

// drainPatience is how long stopping waits for a destination. Whatever is left waits in the spool.
const drainPatience = 5 * time.Second

// Config configures an exporter's queue on disk.
type Config struct {
	// Directory has a folder for each exporter and signal. The default is in the data directory.
	Directory string `mapstructure:"directory"`
	// MaxSizeMiB is the size, for each signal, from which senders are told to retry. The default is 4096.
	MaxSizeMiB int64 `mapstructure:"max_size_mib"`
}

// DefaultConfig returns the defaults.
func DefaultConfig() Config {
	return Config{Directory: datadir.Default().Spool(), MaxSizeMiB: 4096}
}

// Validate implements confmap's validator.
func (c Config) Validate() error {
	if c.Directory == "" {
		return errors.New("directory must name a folder")
	}
	if c.MaxSizeMiB < 1 || c.MaxSizeMiB > 1<<30 {
		return errors.New("max_size_mib must be at least 1")
	}
	return nil
}

// Destination is where a Exporter exporter delivers.
type Destination struct {
	// Deliver takes records as the exporter has encoded them.
	Deliver func(context.Context, [][]byte) error
	// BatchBytes is the most that it should be given at once, if that is not the usual.
	BatchBytes int64
	// Background are further jobs, which run until their context ends.
	Background []func(context.Context)
	Close      func() error
}

// Exporter is an exporter that acknowledges data once it is on disk, and delivers it from there for as long as that takes.
// It leaves out exporterhelper's queue and retries, which can drop what they have acknowledged.
type Exporter struct {
	Settings exporter.Settings
	Spool    Config
	Connect  func(context.Context, component.Host) (Destination, error)

	dir         string
	writer      *spool.Writer
	reader      *spool.Reader
	wake        chan struct{}
	destination Destination
	worker      worker.Worker
}

// Traces returns the exporter for spans. Encode returns a batch's record, or nothing if there is none to deliver.
func (e *Exporter) Traces(ctx context.Context, config component.Config, encode func(ptrace.Traces) ([]byte, error)) (exporter.Traces, error) {
	return exporterhelper.NewTraces(ctx, e.Settings, config, func(_ context.Context, traces ptrace.Traces) error { return e.accept(encode(traces)) }, e.options("traces")...)
}

// Logs is Traces for log records.
func (e *Exporter) Logs(ctx context.Context, config component.Config, encode func(plog.Logs) ([]byte, error)) (exporter.Logs, error) {
	return exporterhelper.NewLogs(ctx, e.Settings, config, func(_ context.Context, logs plog.Logs) error { return e.accept(encode(logs)) }, e.options("logs")...)
}

func (e *Exporter) options(signal string) []exporterhelper.Option {
	e.dir = filepath.Join(e.Spool.Directory, url.PathEscape(e.Settings.ID.String()), signal)
	e.writer, e.wake = spool.NewWriter(e.dir, e.Spool.MaxSizeMiB<<20), make(chan struct{}, 1)
	return []exporterhelper.Option{exporterhelper.WithStart(e.start), exporterhelper.WithShutdown(e.shutdown), exporterhelper.WithTimeout(exporterhelper.TimeoutConfig{})}
}

// accept spools a request. A full spool or disk gives an error that senders retry.
func (e *Exporter) accept(request []byte, err error) error {
	if err != nil {
		return consumererror.NewPermanent(err)
	}
	if len(request) == 0 {
		return nil
	}
	if err = e.writer.Append(request); errors.Is(err, spool.ErrRecordSize) {
		return consumererror.NewPermanent(err)
	}
	select {
	case e.wake <- struct{}{}:
	default:
	}
	return err
}

func (e *Exporter) start(ctx context.Context, host component.Host) (err error) {
	if e.destination, err = e.Connect(ctx, host); err != nil {
		return err
	}
	e.reader = deliver.SpoolReader(e.dir, e.destination.Deliver, e.Settings.Logger, health.SetAside(e.Settings.TelemetrySettings))
	e.reader.Wake, e.reader.BatchBytes = e.wake, e.destination.BatchBytes
	e.worker.Start(func(ctx context.Context) {
		var jobs sync.WaitGroup
		for _, job := range e.destination.Background {
			jobs.Go(func() { job(ctx) })
		}
		e.reader.Run(ctx)
		jobs.Wait()
	})
	return nil
}

func (e *Exporter) shutdown(ctx context.Context) error {
	e.writer.Close()
	if e.reader == nil {
		return nil
	}
	err := e.worker.Stop(ctx)
	ctx, cancel := context.WithTimeout(ctx, drainPatience)
	defer cancel()
	if err := e.reader.Drain(ctx); err != nil {
		e.Settings.Logger.Warn("Some data waits on disk for the next start", zap.String("spool", e.dir), zap.Error(err))
	}
	e.reader = nil
	return errors.Join(err, e.destination.Close())
}
