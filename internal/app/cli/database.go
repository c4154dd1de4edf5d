package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"time"

	"github.com/gofrs/flock"
	"github.com/spf13/cobra"

	"github.com/toolspan/toolspan/internal/collector/distribution"
	"github.com/toolspan/toolspan/internal/collector/pipeline"
	"github.com/toolspan/toolspan/internal/deliver"
	"github.com/toolspan/toolspan/internal/deliver/spool"
	"github.com/toolspan/toolspan/internal/storage/connection"
	"github.com/toolspan/toolspan/internal/storage/embedded"
	"github.com/toolspan/toolspan/internal/storage/engine"
	"github.com/toolspan/toolspan/internal/storage/ingest"
)

const lockPatience = 500 * time.Millisecond

// database is the store, open for one command.
type database struct {
	// writer may change the store. With the embedded engine, reader logs in as a user that cannot.
	writer, reader *connection.DB
	ingest         *ingest.Writer
	engine         *engine.Engine
	engineDir      string
}

// withDatabase adapts a command that needs the store: an external one, that of a running serve, or one started for it.
func (a *app) withDatabase(run func(ctx context.Context, cmd *cobra.Command, db *database, args []string) error) func(*cobra.Command, []string) error {
	return interruptible(func(ctx context.Context, cmd *cobra.Command, args []string) error {
		db := &database{}
		defer db.close()
		if err := a.open(ctx, cmd, db); err != nil {
			return err
		}
		if err := a.catchUp(ctx, db); err != nil {
			say(cmd, "Some recorded calls are not stored yet: %v", err)
		}
		return run(ctx, cmd, db, args)
	})
}

func (a *app) open(ctx context.Context, cmd *cobra.Command, db *database) error {
	var writer, reader connection.Target
	var err error
	if a.clickhouse != "" {
		writer, err = connection.External(a.clickhouse)
		reader = writer
	} else if err = a.startEngine(ctx, cmd, db); err == nil {
		writer, reader = connection.Embedded(db.engine, embedded.Writer), connection.Embedded(db.engine, embedded.Reader)
	}
	if err != nil {
		return err
	}
	if db.writer, err = connection.Open(writer); err != nil {
		return err
	}
	db.ingest = ingest.NewWriter(db.writer)
	db.ingest.OnTooManyNames = func(calls int64) {
		say(cmd, "%d calls are stored without one of their names, which is beyond the limit on distinct ones; see docs/limits.md.", calls)
	}
	if db.reader, err = connection.Open(reader); err != nil {
		return err
	}
	return db.ingest.Migrate(ctx)
}

func (a *app) startEngine(ctx context.Context, cmd *cobra.Command, db *database) error {
	if err := a.dir().Create(); err != nil {
		return err
	}
	plan, err := a.served()
	if err != nil {
		return err
	}
	if plan.External != "" && plan.EngineDir == "" {
		return fmt.Errorf("serve stores this directory's data in %s; give its DSN with --clickhouse or %s", plan.External, distribution.ClickHouseEnv)
	}
	if _, missing := os.Stat(a.dir().Engine()); plan.Forward != "" && missing != nil {
		return fmt.Errorf("this machine keeps no store: it sends %s", plan.Forward)
	}
	db.engineDir = cmp.Or(plan.CustomEngineDir(), a.dir().Engine())
	db.engine, err = engine.Start(ctx, engine.Options{Dir: db.engineDir, Progress: cmd.ErrOrStderr(), Logger: a.logger})
	return err
}

func (db *database) close() {
	for _, opened := range []*connection.DB{db.writer, db.reader} {
		if opened != nil {
			_ = opened.Close()
		}
	}
	if db.engine != nil {
		db.engine.Close()
	}
}

func (a *app) serving() bool {
	lock := flock.New(a.dir().ServeLock())
	defer lock.Close()
	free, err := lock.TryRLock()
	return err == nil && !free
}

// catchUp stores what wrap and proxy have recorded while serve was down, so that a report lacks nothing.
func (a *app) catchUp(ctx context.Context, db *database) error {
	plan, err := a.served()
	// A config of the user's own may send the inbox elsewhere too, and so may a ClickHouse that serve was never given.
	if err != nil || plan.Custom || db.engine == nil || spool.Backlog(a.dir().Inbox()) == 0 || a.serving() {
		return err
	}
	processing, err := pipeline.New(ctx, plan.Processor(a.dir()), db.sink(), a.logger)
	if err != nil {
		return err
	}
	return deliver.SpoolReader(a.dir().Inbox(), processing.Direct.Deliver, a.logger, func() {}).Drain(ctx)
}

func (db *database) sink() deliver.Sink {
	return deliver.Sink{Traces: db.ingest.WriteTraces, Logs: db.ingest.WriteLogs}.WithReportedCalls()
}
