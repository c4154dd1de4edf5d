# Builds the Collector that "toolspan serve" runs, with ocb: make otelcol
# To add toolspan's components to a manifest of your own, copy their entries and the replacement.
dist:
  name: otelcol
  description: OpenTelemetry Collector with toolspan's components
  output_path: ./build/otelcol

receivers:
  - gomod: go.opentelemetry.io/collector/receiver/otlpreceiver v0.165.0
  - gomod: github.com/toolspan/toolspan v0.0.0
    import: github.com/toolspan/toolspan/receiver/inboxreceiver
  - gomod: github.com/toolspan/toolspan v0.0.0
    import: github.com/toolspan/toolspan/receiver/desktoplogreceiver
  - gomod: github.com/toolspan/toolspan v0.0.0
    import: github.com/toolspan/toolspan/receiver/claudecodereceiver
  - gomod: github.com/toolspan/toolspan v0.0.0
    import: github.com/toolspan/toolspan/receiver/activityreceiver
  - gomod: github.com/toolspan/toolspan v0.0.0
    import: github.com/toolspan/toolspan/receiver/heartbeatreceiver

processors:
  - gomod: go.opentelemetry.io/collector/processor/memorylimiterprocessor v0.165.0
  - gomod: github.com/toolspan/toolspan v0.0.0
    import: github.com/toolspan/toolspan/processor/mcpprocessor

exporters:
  - gomod: go.opentelemetry.io/collector/exporter/debugexporter v0.165.0
  - gomod: go.opentelemetry.io/collector/exporter/otlpexporter v0.165.0
  - gomod: go.opentelemetry.io/collector/exporter/otlphttpexporter v0.165.0
  - gomod: github.com/toolspan/toolspan v0.0.0
    import: github.com/toolspan/toolspan/exporter/mcpclickhouseexporter
  - gomod: github.com/toolspan/toolspan v0.0.0
    import: github.com/toolspan/toolspan/exporter/forwardexporter

extensions:
  - gomod: github.com/toolspan/toolspan v0.0.0
    import: github.com/toolspan/toolspan/extension/embeddedclickhouseextension
  - gomod: github.com/toolspan/toolspan v0.0.0
    import: github.com/toolspan/toolspan/extension/senderauthextension
  - gomod: github.com/toolspan/toolspan v0.0.0
    import: github.com/toolspan/toolspan/extension/webextension

providers:
  - gomod: go.opentelemetry.io/collector/confmap/provider/envprovider v1.71.0
  - gomod: go.opentelemetry.io/collector/confmap/provider/fileprovider v1.71.0
  - gomod: go.opentelemetry.io/collector/confmap/provider/yamlprovider v1.71.0

conf_resolver:
  default_uri_scheme: env

# The path of the checkout, from output_path.
replaces:
  - github.com/toolspan/toolspan => ../..
