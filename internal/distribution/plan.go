package distribution

import (
	"context"
	"fmt"
	"net"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/config/confighttp"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/otelcol"
	"go.opentelemetry.io/collector/receiver/otlpreceiver"

	"github.com/toolspan/toolspan/exporter/mcpclickhouseexporter"
	"github.com/toolspan/toolspan/extension/embeddedclickhouseextension"
	"github.com/toolspan/toolspan/internal/datadir"
	"github.com/toolspan/toolspan/internal/desktoplog"
	"github.com/toolspan/toolspan/internal/forward"
	"github.com/toolspan/toolspan/internal/redact"
	"github.com/toolspan/toolspan/internal/store"
	"github.com/toolspan/toolspan/internal/tail"
	"github.com/toolspan/toolspan/processor/mcpprocessor"
	"github.com/toolspan/toolspan/receiver/desktoplogreceiver"
	"github.com/toolspan/toolspan/receiver/inboxreceiver"
)

// Plan is what a config will do, in the terms that serve announces and other commands follow.
type Plan struct {
	Listeners []Listener
	// Reads describes each source of files.
	Reads     []string `json:"-"`
	Redaction redact.Config
	// EngineDir is the embedded ClickHouse's folder. External is a server's address, without its login.
	EngineDir string `json:",omitempty"`
	External  string `json:",omitempty"`
	// DataDir is where the data directory was. It may have been moved or copied since.
	DataDir datadir.Dir
}

// CustomEngineDir returns EngineDir if a config has put it somewhere of its own.
func (p *Plan) CustomEngineDir() string {
	if p.EngineDir == p.DataDir.Engine() {
		return ""
	}
	return p.EngineDir
}

// Listener is an address that serve listens on.
type Listener struct {
	What, Flag, Address string
	authenticated       bool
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
		add(pipeline.Receivers, config.Receivers)
		add(pipeline.Processors, config.Processors)
		add(pipeline.Exporters, config.Exporters)
	}
	add(config.Service.Extensions, config.Extensions)
	for _, l := range plan.Listeners {
		if host, _, err := net.SplitHostPort(l.Address); err == nil && !forward.Loopback(host) && !l.authenticated {
			return nil, fmt.Errorf("%s would listen on %s, beyond this machine, with no authentication; "+
				"give the receiver an authenticator or client certificates, or listen on 127.0.0.1", l.What, l.Address)
		}
	}
	return plan, nil
}

func (p *Plan) add(config component.Config) {
	switch c := config.(type) {
	case *otlpreceiver.Config:
		if grpc := c.Protocols.GRPC.Get(); grpc != nil {
			mutualTLS := grpc.TLS.HasValue() && grpc.TLS.Get().ClientCAFile != ""
			p.Listeners = append(p.Listeners, Listener{"OTLP gRPC", "--otlp-grpc", grpc.NetAddr.Endpoint, grpc.Auth.HasValue() || mutualTLS})
		}
		if http := c.Protocols.HTTP.Get(); http != nil {
			p.addHTTP("OTLP HTTP", "--otlp-http", &http.ServerConfig)
		}
	case *inboxreceiver.Config:
		p.Reads = append(p.Reads, "what toolspan wrap and toolspan proxy record")
	case *desktoplogreceiver.Config:
		p.addFiles("Claude Desktop's MCP logs", tail.Without(desktoplog.Files(desktoplog.OrDefault(c.Directories)), c.Exclude), desktoplog.OrDefault(c.Directories))
	case *mcpprocessor.Config:
		p.Redaction = c.Redaction
	case *mcpclickhouseexporter.Config:
		if target, err := store.External(string(c.DSN)); err == nil {
			p.External = target.String()
		}
	case *embeddedclickhouseextension.Config:
		p.EngineDir = c.Directory
	}
}

func (p *Plan) addHTTP(what, flag string, server *confighttp.ServerConfig) {
	mutualTLS := server.TLS.HasValue() && server.TLS.Get().ClientCAFile != ""
	p.Listeners = append(p.Listeners, Listener{what, flag, server.NetAddr.Endpoint, server.Auth.HasValue() || mutualTLS})
}

func (p *Plan) addFiles(what string, files, dirs []string) {
	if found := tail.Holding(dirs, files); len(found) > 0 {
		p.Reads = append(p.Reads, fmt.Sprintf("%s: %d files in %s", what, len(files), found))
	} else {
		p.Reads = append(p.Reads, what+", when there are any")
	}
}
