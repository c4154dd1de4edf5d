package distribution

import (
	"context"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/service/telemetry"
	"go.opentelemetry.io/collector/service/telemetry/otelconftelemetry"
	"go.opentelemetry.io/otel/metric"

	"github.com/toolspan/toolspan/internal/collector/health"
)

// listeningTelemetry returns the Collector's usual telemetry, with metrics that also feed the tally.
func listeningTelemetry(tally *health.Tally) telemetry.Factory {
	usual := otelconftelemetry.NewFactory()
	createMeters := func(ctx context.Context, settings telemetry.MeterSettings, config component.Config) (telemetry.MeterProvider, error) {
		provider, err := usual.CreateMeterProvider(ctx, settings, config)
		if err != nil {
			return nil, err
		}
		return listeningProvider{MeterProvider: provider, tally: tally}, nil
	}
	return telemetry.NewFactory(usual.CreateDefaultConfig,
		telemetry.WithCreateResource(usual.CreateResource),
		telemetry.WithCreateLogger(usual.CreateLogger),
		telemetry.WithCreateTracerProvider(usual.CreateTracerProvider),
		telemetry.WithCreateMeterProvider(createMeters))
}

type listeningProvider struct {
	telemetry.MeterProvider
	tally *health.Tally
}

func (p listeningProvider) Meter(name string, options ...metric.MeterOption) metric.Meter {
	return health.Listening(p.MeterProvider.Meter(name, options...), p.tally)
}
