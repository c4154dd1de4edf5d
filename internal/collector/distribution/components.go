// Package distribution is the Collector that toolspan serve runs: its components and its default config.
package distribution

import (
	"errors"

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
	"go.opentelemetry.io/collector/service/telemetry/otelconftelemetry"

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

// Components returns what builder-config.yaml lists. A test keeps the two in step.
func Components() (otelcol.Factories, error) {
	var errs [4]error
	factories := otelcol.Factories{Telemetry: health.Listening(otelconftelemetry.NewFactory())}
	factories.Receivers, errs[0] = otelcol.MakeFactoryMap(
		otlpreceiver.NewFactory(),
		inboxreceiver.NewFactory(),
		desktoplogreceiver.NewFactory(),
		claudecodereceiver.NewFactory(),
		activityreceiver.NewFactory(),
		heartbeatreceiver.NewFactory(),
	)
	factories.Processors, errs[1] = otelcol.MakeFactoryMap(
		memorylimiterprocessor.NewFactory(),
		mcpprocessor.NewFactory(),
	)
	factories.Exporters, errs[2] = otelcol.MakeFactoryMap(
		mcpclickhouseexporter.NewFactory(),
		forwardexporter.NewFactory(),
		otlpexporter.NewFactory(),
		otlphttpexporter.NewFactory(),
		debugexporter.NewFactory(),
	)
	factories.Extensions, errs[3] = otelcol.MakeFactoryMap(
		embeddedclickhouseextension.NewFactory(),
		senderauthextension.NewFactory(),
		webextension.NewFactory(),
	)
	return factories, errors.Join(errs[:]...)
}

func providers() []confmap.ProviderFactory {
	return []confmap.ProviderFactory{fileprovider.NewFactory(), envprovider.NewFactory(), yamlprovider.NewFactory()}
}
