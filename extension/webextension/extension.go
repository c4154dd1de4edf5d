package webextension

import (
	"context"
	"errors"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pkg/browser"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/otel/metric/noop"
	"go.uber.org/zap"

	"github.com/toolspan/toolspan/internal/base/clock"
	"github.com/toolspan/toolspan/internal/collector/audience"
	"github.com/toolspan/toolspan/internal/collector/health"
	"github.com/toolspan/toolspan/internal/collector/httpserver"
	"github.com/toolspan/toolspan/internal/collector/storeconfig"
	"github.com/toolspan/toolspan/internal/collector/worker"
	"github.com/toolspan/toolspan/internal/process/redact"
	"github.com/toolspan/toolspan/internal/source/transcript"
	"github.com/toolspan/toolspan/internal/storage/connection"
	"github.com/toolspan/toolspan/internal/storage/damage"
	"github.com/toolspan/toolspan/internal/storage/embedded"
	"github.com/toolspan/toolspan/internal/storage/schema"
	"github.com/toolspan/toolspan/internal/storage/signouts"
	"github.com/toolspan/toolspan/internal/ui/claudehome"
	"github.com/toolspan/toolspan/internal/ui/signin"
	"github.com/toolspan/toolspan/internal/ui/web"
)

// migrateEvery is the time between tries to migrate a store that is away.
const migrateEvery = 5 * time.Second

type page struct {
	config    *Config
	telemetry component.TelemetrySettings
	// opened are the connections that Shutdown closes.
	opened []*connection.DB
	worker worker.Worker
	// intake is learnt after the page has started.
	intake atomic.Pointer[web.Intake]
}

// Dependencies makes the embedded engine start first.
func (p *page) Dependencies() []component.ID { return p.config.Store.Dependencies() }

func (p *page) Start(ctx context.Context, host component.Host) error {
	if _, err := signin.LoadToken(p.config.TokenFile); err != nil {
		return err
	}
	logins, err := p.logIn(host)
	if err != nil {
		return err
	}
	site := p.site(logins)
	site.Watch = audience.Find(host, p.telemetry).Watch
	site.Intake = p.intake.Load
	site.Spools = health.FindTally(host, p.telemetry).Spools
	signOuts := signouts.Open(logins.writer, p.config.SignOutsFile, p.telemetry.Logger)
	gate := signin.NewGate(signin.Settings{
		Config:    p.config.SignIn,
		Token:     signin.TokenIn(p.config.TokenFile),
		PublicURL: p.config.PublicURL,
		SignOuts:  signOuts,
		WhileAway: site.WhileAway,
		Logger:    p.telemetry.Logger,
	})
	// The page's requests are kept out of the metrics, where a mistyped filter would count as refused data.
	unmetered := p.telemetry
	unmetered.MeterProvider = noop.NewMeterProvider()
	server := httpserver.Server{Config: &p.config.Server, Telemetry: unmetered, Handler: gate.Guard(site.Handler())}
	serve, err := server.Listen(ctx, host)
	if err != nil {
		return err
	}

	// The page starts even while ClickHouse is away, and migrates it once it is back.
	briefly, cancel := context.WithTimeout(ctx, storeconfig.Patience)
	defer cancel()
	migrateErr := p.migrate(briefly, logins)
	p.worker.Start(func(ctx context.Context) {
		var background sync.WaitGroup
		if migrateErr != nil {
			background.Go(func() { p.keepMigrating(ctx, logins) })
		}
		background.Go(func() { signOuts.KeepStoring(ctx) })
		serve(ctx)
		background.Wait()
	})
	if p.config.Open {
		openBrowser(p.config.Address() + "/?token=" + gate.OneTimeToken())
	}
	return nil
}

func (p *page) Shutdown(ctx context.Context) error {
	err := p.worker.Stop(ctx)
	for _, db := range p.opened {
		err = errors.Join(err, db.Close())
	}
	p.opened = nil
	return err
}

// logins are the page's connections to the store. The viewer is nil unless the config names viewers.
type logins struct{ writer, reader, viewer *connection.DB }

func (p *page) logIn(host component.Host) (logins, error) {
	writer, err := p.open(host, p.config.Store, embedded.Writer)
	if err != nil {
		return logins{}, err
	}
	reader, err := p.open(host, p.config.Store, embedded.Reader)
	if err != nil {
		return logins{}, err
	}
	if len(p.config.SignIn.Viewers) == 0 {
		damage.Attach(writer, reader)
		return logins{writer: writer, reader: reader}, nil
	}
	viewerStore := p.config.Store
	if p.config.ViewerDSN != "" {
		viewerStore = storeconfig.Config{DSN: p.config.ViewerDSN}
	}
	viewer, err := p.open(host, viewerStore, embedded.Viewer)
	if err != nil {
		return logins{}, err
	}
	damage.Attach(writer, reader, viewer)
	return logins{writer: writer, reader: reader, viewer: viewer}, nil
}

func (p *page) open(host component.Host, store storeconfig.Config, login string) (*connection.DB, error) {
	db, err := store.Open(host, login)
	if err != nil {
		return nil, err
	}
	p.opened = append(p.opened, db)
	return db, nil
}

func (p *page) site(db logins) *web.Site {
	site := &web.Site{Writer: db.writer, Reader: db.reader, Viewer: db.viewer, AllowEdit: p.config.AllowEdit, Logger: p.telemetry.Logger}
	if p.config.LocalFiles && !p.config.Shared() {
		site.Home = &claudehome.Home{Root: transcript.ConfigRoot(os.Getenv), Redactor: redact.Default()}
	}
	return site
}

// migrate brings the store up to date, with the viewers' views if there are viewers.
func (p *page) migrate(ctx context.Context, db logins) error {
	if err := schema.Migrate(ctx, db.writer); err != nil {
		return err
	}
	if db.viewer == nil {
		return nil
	}
	if err := schema.PrepareViewer(ctx, db.writer); err != nil {
		p.telemetry.Logger.Warn("The views for viewers could not be created", zap.Error(err))
		return err
	}
	return nil
}

// keepMigrating tries until it has succeeded, or ctx ends.
func (p *page) keepMigrating(ctx context.Context, db logins) {
	for clock.Pause(ctx, migrateEvery) {
		if err := p.migrate(ctx, db); err == nil {
			return
		}
	}
}

func openBrowser(link string) {
	browser.Stdout = io.Discard
	browser.Stderr = io.Discard
	go browser.OpenURL(link) //nolint:errcheck // the link is printed too
}
