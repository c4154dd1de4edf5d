package webextension

import (
	"cmp"
	"context"
	"maps"
	"net"
	"net/url"
	"os"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/extension/extensioncapabilities"

	"github.com/toolspan/toolspan/internal/ui/web"
)

var _ extensioncapabilities.ConfigSnapshotWatcher = (*page)(nil)

// NotifyConfigSnapshot learns where this Collector takes OTLP, for the page's set-up instructions.
func (p *page) NotifyConfigSnapshot(_ context.Context, snapshot extensioncapabilities.ConfigSnapshot) error {
	if effective := snapshot.Effective(); effective != nil {
		p.intake.Store(p.config.intakeOf(effective))
	}
	return nil
}

// intakeOf returns nil if no pipeline takes traces by OTLP. It prefers HTTP, which most SDKs send by default.
func (c *Config) intakeOf(collector *confmap.Conf) *web.Intake {
	for _, protocol := range []string{"http", "grpc"} {
		for _, receiver := range otlpReceivers(collector) {
			setting := func(name string) any {
				return collector.Get("receivers::" + receiver + "::protocols::" + protocol + "::" + name)
			}
			endpoint, _ := setting("endpoint").(string)
			host, port, err := net.SplitHostPort(endpoint)
			if err != nil {
				continue
			}
			scheme := "http"
			if setting("tls") != nil || c.behindTLSProxy() {
				scheme = "https"
			}
			return &web.Intake{
				URL:        scheme + "://" + net.JoinHostPort(c.hostForSenders(host), port),
				GRPC:       protocol == "grpc",
				NeedsToken: setting("auth") != nil,
			}
		}
	}
	return nil
}

// otlpReceivers returns those that are in a pipeline of traces. Any other is never started, or takes no calls.
func otlpReceivers(collector *confmap.Conf) []string {
	var found []string
	pipelines, _ := collector.Get("service::pipelines").(map[string]any)
	for _, pipeline := range slices.Sorted(maps.Keys(pipelines)) {
		receivers, _ := collector.Get("service::pipelines::" + pipeline + "::receivers").([]any)
		for _, receiver := range receivers {
			if id, _ := receiver.(string); typeOf(pipeline) == "traces" && typeOf(id) == "otlp" {
				found = append(found, id)
			}
		}
	}
	return found
}

func typeOf(id string) string {
	componentType, _, _ := strings.Cut(id, "/")
	return componentType
}

func (c *Config) behindTLSProxy() bool {
	return strings.HasPrefix(c.PublicURL, "https:") && !c.Server.TLS.HasValue()
}

// hostForSenders returns the name by which those who see the page reach a listener.
func (c *Config) hostForSenders(listening string) string {
	if public, err := url.Parse(c.PublicURL); err == nil && public.Host != "" {
		return public.Hostname()
	}
	if listening != "" && !net.ParseIP(listening).IsUnspecified() {
		return listening
	}
	if !c.Shared() {
		return "127.0.0.1"
	}
	name, _ := os.Hostname() // Without one, the reader has to fill it in.
	return cmp.Or(name, "HOST")
}
