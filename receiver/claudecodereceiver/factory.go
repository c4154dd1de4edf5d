//go:generate go tool -modfile=../../tools.mod mdatagen metadata.yaml

// Package claudecodereceiver follows Claude Code's transcripts and memory, and CAST's database.
package claudecodereceiver

import (
	"context"
	"os"
	"slices"
	"sync"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/receiver"
	"go.uber.org/zap"

	"github.com/toolspan/toolspan/internal/base/clock"
	"github.com/toolspan/toolspan/internal/collector/fileconfig"
	"github.com/toolspan/toolspan/internal/collector/health"
	"github.com/toolspan/toolspan/internal/collector/sharedreceiver"
	"github.com/toolspan/toolspan/internal/deliver"
	"github.com/toolspan/toolspan/internal/process/redact"
	"github.com/toolspan/toolspan/internal/source/cast"
	"github.com/toolspan/toolspan/internal/source/emit"
	"github.com/toolspan/toolspan/internal/source/tail"
	"github.com/toolspan/toolspan/internal/source/transcript"
	"github.com/toolspan/toolspan/receiver/claudecodereceiver/internal/metadata"
)

// NewFactory returns the receiver's factory.
func NewFactory() receiver.Factory {
	return sharedreceiver.NewFactory(metadata.Type, metadata.TracesStability, defaultConfig, start)
}

func defaultConfig() *Config {
	return &Config{Files: fileconfig.Default(), CAST: cast.DefaultPath()}
}

func start(_ context.Context, _ component.Host, settings receiver.Settings, config *Config, sink deliver.Sink) (func(context.Context), error) {
	files := config.Files
	redactor, err := redact.New(files.Redaction)
	if err != nil {
		return nil, err
	}
	host, _ := os.Hostname()
	user := emit.LocalUser(redactor)
	included := func(path string) bool { return len(tail.Without([]string{path}, files.Exclude)) > 0 }
	tree := tail.Tree{
		Roots: transcript.OrDefault(files.Directories),
		Enter: func(dir string) bool { return transcript.Searched(dir) && included(dir) },
		Want:  func(path string) bool { return (transcript.Named(path) || transcript.IsMemory(path)) && included(path) },
	}
	parser := transcript.NewParser(sink, redactor, host, user)
	follower := tail.Follower[transcript.File]{
		Parser: parser, Shared: parser, OnlyChanged: true, StatePath: files.StatePath(settings.ID),
		Logger: settings.Logger, OnSkip: health.Skipped(settings.TelemetrySettings),
	}
	follower.Find = func() []string {
		return slices.DeleteFunc(tree.Changed(), func(path string) bool {
			if transcript.IsMemory(path) && parser.Memory(path) {
				follower.Pending()
			}
			return transcript.IsMemory(path)
		})
	}
	return func(ctx context.Context) {
		var running sync.WaitGroup
		if config.CAST != "" && included(config.CAST) {
			running.Go(func() { followCAST(ctx, cast.NewReader(sink, redactor, host, user), config, settings.Logger) })
		}
		follower.Run(ctx, files.PollInterval)
		running.Wait()
	}, nil
}

func followCAST(ctx context.Context, reader *cast.Reader, config *Config, logger *zap.Logger) {
	for failing := false; ; {
		began := time.Now()
		err := reader.Read(ctx, config.CAST)
		if err != nil && !failing && ctx.Err() == nil {
			logger.Warn("Cannot read CAST's database; trying again", zap.Error(err))
		}
		failing = err != nil
		// Any row can change, so all are read. A large database is read less often.
		if !clock.Pause(ctx, max(2*config.Files.PollInterval, min(20*time.Since(began), time.Minute))) {
			return
		}
	}
}
