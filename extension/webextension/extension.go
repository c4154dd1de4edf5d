package webextension

import (
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/pkg/browser"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/otel/metric/noop"
	"go.uber.org/zap"

	"github.com/toolspan/toolspan/internal/base/clock"
	"github.com/toolspan/toolspan/internal/collector/httpserver"
	"github.com/toolspan/toolspan/internal/collector/storeconfig"
	"github.com/toolspan/toolspan/internal/collector/worker"
	"github.com/toolspan/toolspan/internal/process/redact"
	"github.com/toolspan/toolspan/internal/source/transcript"
	"github.com/toolspan/toolspan/internal/storage/connection"
	"github.com/toolspan/toolspan/internal/storage/embedded"
	"github.com/toolspan/toolspan/internal/storage/schema"
	"github.com/toolspan/toolspan/internal/ui/claudehome"
	"github.com/toolspan/toolspan/internal/ui/signin"
	"github.com/toolspan/toolspan/internal/ui/web"
)

type page struct {
	config    *Config
	telemetry component.TelemetrySettings
	stores    []*connection.DB
	worker    worker.Worker
}

// Dependencies makes the embedded engine start first.
func (p *page) Dependencies() []component.ID { return p.config.Store.Dependencies() }

func (p *page) Start(ctx context.Context, host component.Host) error {
	token, err := signin.LoadToken(p.config.TokenFile)
	open := func(from storeconfig.Config, user string) *connection.DB {
		opened, failure := from.Open(host, user)
		if err = errors.Join(err, failure); failure == nil {
			p.stores = append(p.stores, opened)
		}
		return opened
	}
	site := &web.Site{Writer: open(p.config.Store, embedded.Writer), Reader: open(p.config.Store, embedded.Reader), AllowEdit: p.config.AllowEdit, Logger: p.telemetry.Logger}
	if viewer := p.config.Store; len(p.config.SignIn.Viewers) > 0 {
		if p.config.ViewerDSN != "" {
			viewer = storeconfig.Config{DSN: p.config.ViewerDSN}
		}
		site.Viewer = open(viewer, embedded.Viewer)
	}
	if err != nil {
		return err
	}
	if p.config.LocalFiles && !p.config.Shared() {
		site.Home = &claudehome.Home{Root: transcript.ConfigRoot(os.Getenv), Redactor: redact.Default()}
	}
	gate, quiet := signin.NewGate(p.config.SignIn, token, p.config.PublicURL), p.telemetry
	quiet.MeterProvider = noop.NewMeterProvider() // a mistyped filter is no refused data
	serve, err := httpserver.Listen(ctx, host, quiet, &p.config.Server, gate.Guard(site.Handler()), func(h http.Handler) http.Handler { return h })
	if err != nil {
		return err
	}
	brief, cancel := context.WithTimeout(ctx, storeconfig.Patience)
	defer cancel()
	prepared := prepare(brief, site) == nil
	p.worker.Start(func(ctx context.Context) {
		var preparing sync.WaitGroup
		defer preparing.Wait()
		preparing.Go(func() {
			for ; !prepared && ctx.Err() == nil; prepared = prepare(ctx, site) == nil {
				clock.Pause(ctx, 5*time.Second)
			}
		})
		serve(ctx)
	})
	if p.config.Open {
		browser.Stdout, browser.Stderr = io.Discard, io.Discard
		go browser.OpenURL(p.config.Address() + "/?token=" + gate.OneTimeToken()) //nolint:errcheck // the link is printed too
	}
	return nil
}

func prepare(ctx context.Context, site *web.Site) error {
	err := schema.Migrate(ctx, site.Writer)
	if err == nil && site.Viewer != nil {
		if err = schema.PrepareViewer(ctx, site.Writer); err != nil {
			site.Logger.Warn("The views for viewers could not be created", zap.Error(err))
		}
	}
	return err
}

func (p *page) Shutdown(ctx context.Context) error {
	err := p.worker.Stop(ctx)
	for _, opened := range p.stores {
		err = errors.Join(err, opened.Close())
	}
	p.stores = nil
	return err
}
