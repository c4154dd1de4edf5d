package distribution

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/config/confighttp"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/otelcol"
	"go.opentelemetry.io/collector/receiver/otlpreceiver"

	"github.com/toolspan/toolspan/exporter/forwardexporter"
	"github.com/toolspan/toolspan/exporter/mcpclickhouseexporter"
	"github.com/toolspan/toolspan/extension/embeddedclickhouseextension"
	"github.com/toolspan/toolspan/extension/webextension"
	"github.com/toolspan/toolspan/internal/base/datadir"
	"github.com/toolspan/toolspan/internal/base/loopback"
	"github.com/toolspan/toolspan/internal/process/redact"
	"github.com/toolspan/toolspan/internal/source/desktoplog"
	"github.com/toolspan/toolspan/internal/source/tail"
	"github.com/toolspan/toolspan/internal/source/transcript"
	"github.com/toolspan/toolspan/internal/storage/connection"
	"github.com/toolspan/toolspan/processor/mcpprocessor"
	"github.com/toolspan/toolspan/receiver/activityreceiver"
	"github.com/toolspan/toolspan/receiver/claudecodereceiver"
	"github.com/toolspan/toolspan/receiver/desktoplogreceiver"
)

// Plan is what a config will do, in the terms that serve announces and other commands follow.
type Plan struct {
	Listeners []Listener
	Sources   []Source
	Aliases   map[string]string `json:",omitempty"`
	// Custom means that the pipelines are the user's own.
	Custom bool `json:",omitempty"`
	// Forward says what is sent, and where, if another collector takes the place of a store.
	Forward   string `json:",omitempty"`
	Redaction redact.Config
	// EngineDir is the embedded ClickHouse's folder. External is a server's address, without its login.
	EngineDir string `json:",omitempty"`
	External  string `json:",omitempty"`
	// DataDir is where the data directory was. It may have been moved or copied since.
	DataDir datadir.Dir
	// Page is the page's address, and TokenFile holds the token that opens it.
	Page, TokenFile string `json:",omitempty"`
	// PID is serve's process, and Joined means that toolspan join has started it.
	PID    int
	Joined bool `json:",omitempty"`
}

// CustomEngineDir returns EngineDir if a config has put it somewhere of its own.
func (p *Plan) CustomEngineDir() string {
	if p.EngineDir == p.DataDir.Engine() {
		return ""
	}
	return p.EngineDir
}

// Processor returns the mcp processor's config for a command that runs it. Without a data directory it keeps no baseline.
func (p *Plan) Processor(dir datadir.Dir) *mcpprocessor.Config {
	config := &mcpprocessor.Config{Redaction: p.Redaction, ServerAliases: p.Aliases}
	if dir != "" {
		config.Baseline = dir.Baseline()
	}
	return config
}

// Source is one kind of file that serve reads, and where it looks.
type Source struct {
	What  string
	Paths []string
}

// Listener is an address that serve listens on.
type Listener struct {
	What, Flag, Address      string
	authenticated, encrypted bool
}

// Plan validates the config and says what it does.
func (o Options) Plan(ctx context.Context) (*Plan, error) {
	factories, err := Components()
	if err != nil {
		return nil, err
	}
	provider, err := otelcol.NewConfigProvider(otelcol.ConfigProviderSettings{ResolverSettings: o.resolverSettings()})
	if err != nil {
		return nil, err
	}
	defer provider.Shutdown(ctx) //nolint:errcheck // none of the providers holds anything
	config, err := provider.Get(ctx, factories)
	if err == nil {
		err = confmap.Validate(config)
	}
	if err != nil {
		return nil, fmt.Errorf("the config is not valid: %w", err)
	}
	plan := &Plan{Redaction: redact.DefaultConfig(), DataDir: o.DataDir}
	seen := map[component.Config]bool{}
	add := func(ids []component.ID, configs map[component.ID]component.Config) {
		for _, id := range ids {
			if !seen[configs[id]] {
				seen[configs[id]] = true
				plan.add(configs[id])
			}
		}
	}
	for _, pipeline := range config.Service.Pipelines {
		plan.Custom = plan.Custom || len(pipeline.Exporters) != 1 || pipeline.Exporters[0].String() != "mcpclickhouse" ||
			slices.ContainsFunc(pipeline.Processors, func(id component.ID) bool { return id.String() != "mcp" && id.String() != "memory_limiter" })
		add(pipeline.Receivers, config.Receivers)
		add(pipeline.Processors, config.Processors)
		add(pipeline.Exporters, config.Exporters)
	}
	add(config.Service.Extensions, config.Extensions)
	slices.SortFunc(plan.Listeners, func(a, b Listener) int { return strings.Compare(a.What, b.What) })
	slices.SortFunc(plan.Sources, func(a, b Source) int { return strings.Compare(a.What, b.What) })
	for _, l := range plan.Listeners {
		switch host, _, err := net.SplitHostPort(l.Address); {
		case err != nil || loopback.Is(host):
		case !l.authenticated:
			return nil, fmt.Errorf("%s would listen on %s, beyond this machine, with no authentication; "+
				"use --shared, or give the receiver an authenticator or client certificates", l.What, l.Address)
		case !l.encrypted && !o.Team.BehindTLSProxy:
			return nil, fmt.Errorf("%s would take credentials on %s without TLS; give --tls-cert and --tls-key, or say --behind-tls-proxy", l.What, l.Address)
		}
	}
	return plan, nil
}

func (p *Plan) add(config component.Config) {
	switch c := config.(type) {
	case *otlpreceiver.Config:
		if grpc := c.Protocols.GRPC.Get(); grpc != nil {
			mutualTLS := grpc.TLS.HasValue() && grpc.TLS.Get().ClientCAFile != ""
			p.Listeners = append(p.Listeners, Listener{"OTLP gRPC", "--otlp-grpc", grpc.NetAddr.Endpoint, grpc.Auth.HasValue() || mutualTLS, grpc.TLS.HasValue()})
		}
		if http := c.Protocols.HTTP.Get(); http != nil {
			p.addHTTP("OTLP HTTP", "--otlp-http", &http.ServerConfig)
		}
	case *activityreceiver.Config:
		p.addHTTP("Activity", "--activity", &c.Server)
	case *desktoplogreceiver.Config:
		p.Sources = append(p.Sources, Source{"Desktop logs", tail.Without(desktoplog.OrDefault(c.Files.Directories), c.Files.Exclude)})
	case *claudecodereceiver.Config:
		p.Sources = append(p.Sources, Source{"Claude Code", tail.Without(transcript.OrDefault(c.Files.Directories), c.Files.Exclude)})
		if c.CAST != "" {
			p.Sources = append(p.Sources, Source{"CAST", tail.Without([]string{c.CAST}, c.Files.Exclude)})
		}
	case *mcpprocessor.Config:
		p.Redaction, p.Aliases = c.Redaction, c.ServerAliases
	case *mcpclickhouseexporter.Config:
		if target, err := connection.External(string(c.Store.DSN)); err == nil {
			p.External = "ClickHouse at " + target.String()
		}
	case *forwardexporter.Config:
		p.Forward = c.Describe()
	case *webextension.Config:
		p.addHTTP("Page", "--page", &c.Server)
		p.Page, p.TokenFile, p.Listeners[len(p.Listeners)-1].authenticated = c.Address(), c.TokenFile, true
	case *embeddedclickhouseextension.Config:
		p.EngineDir = c.Directory
	}
}

func (p *Plan) addHTTP(what, flag string, server *confighttp.ServerConfig) {
	mutualTLS := server.TLS.HasValue() && server.TLS.Get().ClientCAFile != ""
	p.Listeners = append(p.Listeners, Listener{what, flag, server.NetAddr.Endpoint, server.Auth.HasValue() || mutualTLS, server.TLS.HasValue()})
}
