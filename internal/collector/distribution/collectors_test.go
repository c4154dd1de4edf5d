package distribution

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/exporter"
	"go.opentelemetry.io/collector/otelcol"
	"go.opentelemetry.io/collector/service/telemetry/otelconftelemetry"

	"github.com/toolspan/toolspan/internal/collector/health"
	"github.com/toolspan/toolspan/internal/model/attr"
	"github.com/toolspan/toolspan/internal/model/mcpspan"
)

// followingConfig runs a heartbeat and the Claude Code receiver, in a scratch folder and with one secret pattern.
const followingConfig = `yaml:
receivers:
  heartbeat: {interval: 1s, spool: "%[1]s/spool"}
  claudecode: {directories: ["%[1]s/projects"], bookmarks: "%[1]s/bookmarks", cast: ""}
processors:
  mcp: {baseline: "", redaction: {patterns: {own: %[2]s}}}
exporters: {keep: {}}
service:
  telemetry: {metrics: {level: none}, logs: {level: error}}
  pipelines:
    logs: {receivers: [heartbeat, claudecode], processors: [mcp], exporters: [keep]}
`

// keeper is an exporter that keeps what it is given.
type keeper struct {
	component.StartFunc
	component.ShutdownFunc
	consumertest.LogsSink
}

// startCollector runs a Collector on a transcript that has one prompt and some lines that cannot be read.
func startCollector(t *testing.T, factories otelcol.Factories, pattern string, badLines int) *keeper {
	dir := filepath.ToSlash(t.TempDir())
	const prompt = `{"type":"user","sessionId":"s","uuid":"u","timestamp":"2026-09-07T12:00:00Z","message":{"content":"APPLE PEAR"}}`
	require.NoError(t, os.MkdirAll(dir+"/projects/p", 0o700))
	require.NoError(t, os.WriteFile(dir+"/projects/p/s.jsonl", []byte(prompt+"\n"+strings.Repeat("no JSON\n", badLines)), 0o600))

	kept := new(keeper)
	create := func(context.Context, exporter.Settings, component.Config) (exporter.Logs, error) { return kept, nil }
	keep := exporter.NewFactory(component.MustNewType("keep"), func() component.Config { return &struct{}{} },
		exporter.WithLogs(create, component.StabilityLevelAlpha))
	factories.Exporters = map[component.Type]exporter.Factory{keep.Type(): keep}
	resolver := confmap.ResolverSettings{URIs: []string{fmt.Sprintf(followingConfig, dir, pattern)}, ProviderFactories: providers()}
	collector, err := otelcol.NewCollector(otelcol.CollectorSettings{
		Factories:               func() (otelcol.Factories, error) { return factories, nil },
		ConfigProviderSettings:  otelcol.ConfigProviderSettings{ResolverSettings: resolver},
		DisableGracefulShutdown: true,
		SkipSettingGRPCLogger:   true,
	})
	require.NoError(t, err)
	done := make(chan error, 1)
	go func() { done <- collector.Run(t.Context()) }()
	t.Cleanup(func() { assert.NoError(t, <-done) })
	return kept
}

// summary is what a Collector has exported.
type summary struct {
	prompt string
	lost   int64
	// unreported is how many of the exported records no heartbeat has counted as accepted.
	unreported int64
}

func (k *keeper) summary() summary {
	var s summary
	for _, logs := range k.AllLogs() {
		for _, record := range attr.Records(logs) {
			report := gjson.Parse(attr.Text(record.Attributes(), mcpspan.Report))
			s.lost += report.Get("lost.transcript lines that are no JSON object").Int()
			s.unreported += 1 - report.Get("accepted").Int()
			if record.EventName() == mcpspan.EventPrompt {
				s.prompt = record.Body().AsString()
			}
		}
	}
	return s
}

func TestCollectorsInOneProcessKeepTheirCountsAndRulesApart(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	serve, err := components(new(health.Tally))
	require.NoError(t, err)
	// All three have the very same factories for their receivers and processors.
	stock := serve
	stock.Telemetry = otelconftelemetry.NewFactory()

	// In the end, only the last heartbeat is not yet counted. Anything that counted twice would bring this below one.
	for kept, want := range map[*keeper]summary{
		startCollector(t, stock, "APPLE", 1): {prompt: "[REDACTED:own] PEAR", lost: 1, unreported: 1},
		startCollector(t, stock, "PEAR", 2):  {prompt: "APPLE [REDACTED:own]", lost: 2, unreported: 1},
		startCollector(t, serve, "PLUM", 4):  {prompt: "APPLE PEAR", lost: 4, unreported: 1},
	} {
		assert.EventuallyWithT(t, func(t *assert.CollectT) { assert.Equal(t, want, kept.summary()) }, time.Minute, 10*time.Millisecond)
	}
}
