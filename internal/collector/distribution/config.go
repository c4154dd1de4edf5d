package distribution

import (
	"context"
	"maps"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/confmap"

	"github.com/toolspan/toolspan/internal/process/redact"
)

// fileReceivers are the types that follow files, and redact before they save a bookmark.
var fileReceivers = []string{"desktoplog", "claudecode"}

func (o Options) resolverSettings() confmap.ResolverSettings {
	return confmap.ResolverSettings{
		URIs:               append([]string{"yaml:{}"}, o.Configs...),
		ProviderFactories:  providers(),
		DefaultScheme:      "env",
		ConverterFactories: []confmap.ConverterFactory{confmap.NewConverterFactory(func(confmap.ConverterSettings) confmap.Converter { return o })},
	}
}

// Convert puts the defaults under the user's config, and the flags that restrict recording over it.
// It runs after variables are expanded, so a dollar sign in a path or a password stays what it is.
func (o Options) Convert(_ context.Context, conf *confmap.Conf) error {
	base := section{"service": section{}}
	if !conf.IsSet("service::pipelines") {
		base = o.defaults()
	}
	// The Collector's own default opens a port that nobody asked for.
	telemetry := section{"logs": section{"level": o.LogLevel, "disable_stacktrace": true, "disable_caller": true}}
	if o.LogFile != "" {
		telemetry["logs"].(section)["output_paths"] = []any{o.LogFile}
	}
	if !conf.IsSet("service::telemetry::metrics") {
		telemetry["metrics"] = section{"level": "none"}
	}
	base["service"].(section)["telemetry"] = telemetry
	merged := confmap.NewFromStringMap(base)
	if err := merged.Merge(conf); err != nil {
		return err
	}
	if err := conf.Merge(merged); err != nil {
		return err
	}
	return conf.Merge(confmap.NewFromStringMap(o.restrictions(conf)))
}

// restrictions gives each component that redacts the mcp processor's rules, and the flags' limits.
func (o Options) restrictions(conf *confmap.Conf) section {
	over := section{}
	var rules any
	for _, id := range named(conf, "processors", "mcp") {
		key := "processors::" + id + "::redaction"
		if rules == nil {
			rules = conf.Get(key)
		}
		if o.NoContent {
			over[key+"::content"] = false
		}
		for name, own := range o.Aliases {
			over["processors::"+id+"::server_aliases::"+name] = own
		}
	}
	if shared, ok := rules.(section); ok && shared["user_hash_key"] != nil {
		for _, id := range named(conf, "exporters", "forward") {
			over["exporters::"+id+"::user_hash_key"] = shared["user_hash_key"]
		}
	}
	for _, id := range named(conf, "receivers", fileReceivers...) {
		key := "receivers::" + id
		if shared, ok := rules.(section); ok && !conf.IsSet(key+"::redaction") {
			for name, value := range shared {
				over[key+"::redaction::"+name] = value
			}
		}
		if o.NoContent {
			over[key+"::redaction::content"] = false
		}
		if excluded, _ := conf.Get(key + "::exclude").([]any); len(o.Exclude) > 0 {
			for _, glob := range o.Exclude {
				excluded = append(excluded, glob)
			}
			over[key+"::exclude"] = excluded
		}
	}
	return over
}

// named returns the ids, in one section of a config, of the components of some types.
func named(conf *confmap.Conf, kind string, types ...string) []string {
	components, _ := conf.Get(kind).(section)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(components)), func(id string) bool {
		name, _, _ := strings.Cut(id, "/")
		return !slices.Contains(types, name)
	})
}

// Printable returns the config that serve would run, as --config would read it back, with its secrets hidden.
func (o Options) Printable(ctx context.Context) (any, error) {
	resolver, err := confmap.NewResolver(o.resolverSettings())
	if err != nil {
		return nil, err
	}
	conf, err := resolver.Resolve(ctx)
	if err != nil {
		return nil, err
	}
	return o.hide("", conf.ToStringMap()), resolver.Shutdown(ctx)
}

func (o Options) hide(key string, value any) any {
	switch v := value.(type) {
	case section:
		for name, inner := range v {
			v[name] = o.hide(name, inner)
		}
	case []any:
		for i, inner := range v {
			v[i] = o.hide(key, inner)
		}
	case string:
		switch {
		case key == "dsn" && v == o.ClickHouse:
			return "${env:" + ClickHouseEnv + "}"
		case key == "user_hash_key":
			return redact.Secret(v).String()
		}
		return strings.ReplaceAll(redact.Default().Field(key, v), "$", "$$")
	}
	return value
}

// ClickHouseEnv holds an external server's DSN, which keeps its password off the command line.
const ClickHouseEnv = "TOOLSPAN_CLICKHOUSE"
