package distribution

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/toolspan/toolspan/internal/base/datadir"
)

// maxRequestMiB is the largest OTLP request, before and after decompression.
const maxRequestMiB = 32

// Options are the flags of serve.
type Options struct {
	// Configs are the user's Collector configs. If they define pipelines they stand alone, and else they add to the default.
	Configs []string
	DataDir datadir.Dir
	// ClickHouse is an external server's DSN.
	ClickHouse string
	// These are addresses to listen on. An empty one is off.
	OTLPGRPC, OTLPHTTP, Activity, Page string

	Retention, ContentRetention time.Duration
	Aliases                     map[string]string
	Exclude                     []string
	NoContent                   bool
	AllowEdit, Open             bool
	LogLevel, LogFile           string

	Forward Forwarding
	Team    Team
}

// Forwarding sends to another collector in place of a store, if it has a URL.
type Forwarding struct {
	URL, CAFile           string
	Servers, TokenCommand []string
	Content, Usage        bool
	// DryRunDir, if set, makes it a dry run, and takes all that would be written to the data directory.
	DryRunDir datadir.Dir
}

// Team is for a server that others send to and look at.
type Team struct {
	// Shared makes senders authenticate, and leaves this machine's own files alone.
	Shared                     bool
	TLSCert, TLSKey, PublicURL string
	// BehindTLSProxy allows listeners beyond loopback without TLS of their own.
	BehindTLSProxy bool
}

type section = map[string]any

// defaults returns the config that the flags stand for.
func (o Options) defaults() section {
	state := cmp.Or(o.Forward.DryRunDir, o.DataDir)
	receivers, extensions := o.receivers(state), section{}
	exporters := section{"forward": o.forwarder(state)}
	if o.Forward.URL == "" {
		exporters = section{"mcpclickhouse": o.exporter()}
		extensions = o.extensions()
	}
	pipeline := func(without string) section {
		sources := slices.DeleteFunc(keys(receivers), func(name any) bool { return name == without })
		return section{"receivers": sources, "processors": []any{"memory_limiter", "mcp"}, "exporters": keys(exporters)}
	}
	return section{
		"receivers": receivers,
		"processors": section{
			"memory_limiter": section{"check_interval": "1s", "limit_mib": 2048},
			"mcp":            section{"baseline": state.Baseline(), "redaction": section{"content": true}},
		},
		"exporters":  exporters,
		"extensions": extensions,
		"service":    section{"extensions": keys(extensions), "pipelines": section{"traces": pipeline("heartbeat"), "logs": pipeline("")}},
	}
}

func keys(of section) (names []any) {
	for _, name := range slices.Sorted(maps.Keys(of)) {
		names = append(names, name)
	}
	return names
}

// set leaves out the settings that have their zero value.
func set(settings section) section {
	maps.DeleteFunc(settings, func(_ string, value any) bool {
		v := reflect.ValueOf(value)
		return v.IsZero() || (v.Kind() == reflect.Map || v.Kind() == reflect.Slice) && v.Len() == 0
	})
	return settings
}

func (o Options) listener(address string, fromSenders bool, settings section) section {
	settings["endpoint"], settings["tls"] = address, set(section{"cert_file": o.Team.TLSCert, "key_file": o.Team.TLSKey})
	if o.Team.Shared && fromSenders {
		settings["auth"] = section{"authenticator": "senderauth"}
	}
	return set(settings)
}

func (o Options) receivers(state datadir.Dir) section {
	receivers := section{"inbox": set(section{"directory": o.DataDir.Inbox(), "peek": state != o.DataDir}), "heartbeat": section{"spool": state.Spool()}}
	if o.Forward.URL != "" {
		receivers["heartbeat"] = section{"spool": state.Spool(), "role": "laptop", "interval": "5m"}
	}
	if !o.Team.Shared {
		receivers["desktoplog"], receivers["claudecode"] = section{"bookmarks": state.Bookmarks()}, section{"bookmarks": state.Bookmarks()}
	}
	if o.Activity != "" {
		receivers["activity"] = o.listener(o.Activity, true, section{})
	}
	protocols := section{}
	if o.OTLPGRPC != "" {
		protocols["grpc"] = o.listener(o.OTLPGRPC, true, section{"max_recv_msg_size_mib": maxRequestMiB})
	}
	if o.OTLPHTTP != "" {
		protocols["http"] = o.listener(o.OTLPHTTP, true, section{"max_request_body_size": maxRequestMiB << 20, "read_header_timeout": "1m"})
	}
	if len(protocols) > 0 {
		receivers["otlp"] = section{"protocols": protocols}
	}
	return receivers
}

// onStore adds which ClickHouse a component uses.
func (o Options) onStore(settings section) section {
	if settings["dsn"] = o.ClickHouse; o.ClickHouse == "" {
		settings["embedded"] = "embeddedclickhouse"
	}
	return set(settings)
}

func (o Options) exporter() section {
	settings := section{"spool": section{"directory": o.DataDir.Spool()}}
	for key, age := range map[string]time.Duration{"retention": o.Retention, "content_retention": o.ContentRetention} {
		if age > 0 {
			settings[key] = age.String()
		}
	}
	return o.onStore(settings)
}

func (o Options) forwarder(state datadir.Dir) section {
	f := o.Forward
	return set(section{
		"endpoint": f.URL, "token_file": o.DataDir.ForwardToken(), "token_command": f.TokenCommand, "tls": set(section{"ca_file": f.CAFile}),
		"servers": f.Servers, "content": f.Content, "usage": f.Usage, "dry_run": f.DryRunDir != "", "spool": section{"directory": state.Spool()},
	})
}

func (o Options) extensions() section {
	extensions := section{}
	if o.ClickHouse == "" {
		extensions["embeddedclickhouse"] = section{"directory": o.DataDir.Engine()}
	}
	if o.Team.Shared {
		extensions["senderauth"] = o.onStore(section{"cache": o.DataDir.Senders()})
	}
	if o.Page != "" {
		extensions["web"] = o.onStore(o.listener(o.Page, false, section{
			"token_file": o.DataDir.PageToken(), "public_url": o.Team.PublicURL, "local_files": !o.Team.Shared, "allow_edit": o.AllowEdit, "open": o.Open,
		}))
	}
	return extensions
}
