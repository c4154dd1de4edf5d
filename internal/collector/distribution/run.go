package distribution

import (
	"context"
	"fmt"
	"net"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/otelcol"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/toolspan/toolspan/internal/process/redactlog"
)

// CheckPorts reports a listener whose address is taken, before anything slow has started.
func (p *Plan) CheckPorts(ctx context.Context) error {
	for _, l := range p.Listeners {
		if _, _, err := net.SplitHostPort(l.Address); err != nil {
			continue // a Unix socket
		}
		probe, err := new(net.ListenConfig).Listen(ctx, "tcp", l.Address)
		if err != nil {
			return fmt.Errorf("%s cannot listen: %w. Stop the program that has the port, or choose another with %s PORT, or use %[3]s off", l.What, err, l.Flag)
		}
		defer probe.Close()
	}
	return nil
}

// Run runs the Collector until ctx ends or a signal stops it. It calls ready once every component has started.
func (o Options) Run(ctx context.Context, version string, ready func()) error {
	collector, err := otelcol.NewCollector(otelcol.CollectorSettings{
		BuildInfo:              component.BuildInfo{Command: "toolspan", Description: "toolspan", Version: version},
		Factories:              Components,
		ConfigProviderSettings: otelcol.ConfigProviderSettings{ResolverSettings: o.resolverSettings()},
		LoggingOptions:         []zap.Option{zap.WrapCore(func(core zapcore.Core) zapcore.Core { return redactlog.Redacting(core) })},
	})
	if err != nil {
		return err
	}
	done := make(chan error, 1)
	go func() { done <- collector.Run(ctx) }()
	for collector.GetState() != otelcol.StateRunning {
		select {
		case err := <-done:
			return err
		case <-time.After(5 * time.Millisecond):
		}
	}
	ready()
	return <-done
}
