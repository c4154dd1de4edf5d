// Package distribution takes the flags of toolspan serve and the user's Collector configs, and gives the Collector that
// serve runs, with a Plan that says what it will do.
package distribution

import (
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/confmap/provider/envprovider"
	"go.opentelemetry.io/collector/confmap/provider/fileprovider"
	"go.opentelemetry.io/collector/confmap/provider/yamlprovider"
	"go.opentelemetry.io/collector/exporter/debugexporter"
	"go.opentelemetry.io/collector/exporter/otlpexporter"
	"go.opentelemetry.io/collector/exporter/otlphttpexporter"
	"go.opentelemetry.io/collector/otelcol"
	"go.opentelemetry.io/collector/processor/memorylimiterprocessor"
	"go.opentelemetry.io/collector/receiver/otlpreceiver"

	"github.com/toolspan/toolspan/exporter/forwardexporter"
	"github.com/toolspan/toolspan/exporter/mcpclickhouseexporter"
	"github.com/toolspan/toolspan/extension/embeddedclickhouseextension"
	"github.com/toolspan/toolspan/extension/senderauthextension"
	"github.com/toolspan/toolspan/extension/webextension"
	"github.com/toolspan/toolspan/internal/collector/health"
	"github.com/toolspan/toolspan/processor/mcpprocessor"
	"github.com/toolspan/toolspan/receiver/activityreceiver"
	"github.com/toolspan/toolspan/receiver/claudecodereceiver"
	"github.com/toolspan/toolspan/receiver/desktoplogreceiver"
	"github.com/toolspan/toolspan/receiver/heartbeatreceiver"
	"github.com/toolspan/toolspan/receiver/inboxreceiver"
)

// components returns what builder-config.yaml lists, and a test keeps the two in step. The Collector's metrics feed the tally.
func components(tally *health.Tally) (otelcol.Factories, error) {
	receivers, err := otelcol.MakeFactoryMap(
		otlpreceiver.NewFactory(),
		inboxreceiver.NewFactory(),
		desktoplogreceiver.NewFactory(),
		claudecodereceiver.NewFactory(),
		activityreceiver.NewFactory(),
		heartbeatreceiver.NewFactory(),
	)
	if err != nil {
		return otelcol.Factories{}, err
	}
	processors, err := otelcol.MakeFactoryMap(
		memorylimiterprocessor.NewFactory(),
		mcpprocessor.NewFactory(),
	)
	if err != nil {
		return otelcol.Factories{}, err
	}
	exporters, err := otelcol.MakeFactoryMap(
		mcpclickhouseexporter.NewFactory(),
		forwardexporter.NewFactory(),
		otlpexporter.NewFactory(),
		otlphttpexporter.NewFactory(),
		debugexporter.NewFactory(),
	)
	if err != nil {
		return otelcol.Factories{}, err
	}
	extensions, err := otelcol.MakeFactoryMap(
		embeddedclickhouseextension.NewFactory(),
		senderauthextension.NewFactory(),
		webextension.NewFactory(),
	)
	if err != nil {
		return otelcol.Factories{}, err
	}
	return otelcol.Factories{
		Receivers:  receivers,
		Processors: processors,
		Exporters:  exporters,
		Extensions: extensions,
		Telemetry:  listeningTelemetry(tally),
	}, nil
}

func providers() []confmap.ProviderFactory {
	return []confmap.ProviderFactory{fileprovider.NewFactory(), envprovider.NewFactory(), yamlprovider.NewFactory()}
}
