package cli

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/gofrs/flock"
	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v3"

	"github.com/toolspan/toolspan/internal/datadir"
	"github.com/toolspan/toolspan/internal/distribution"
)

// address is a flag that takes HOST:PORT, a port on loopback, or "off".
type address struct{ value *string }

func (a address) Type() string   { return "ADDR" }
func (a address) String() string { return *a.value }

func (a address) Set(text string) error {
	if _, err := strconv.ParseUint(text, 10, 16); err == nil {
		text = "127.0.0.1:" + text
	} else if text == "off" {
		text = ""
	} else if !strings.Contains(text, ":") {
		return fmt.Errorf("%q is not HOST:PORT, a port or off", text)
	}
	*a.value = text
	return nil
}

func (a *app) defaultOptions() distribution.Options {
	return distribution.Options{DataDir: a.dir(), LogLevel: a.logLevel, OTLPGRPC: "127.0.0.1:4317", OTLPHTTP: "127.0.0.1:4318", Activity: "127.0.0.1:8030"}
}

func (a *app) serveCommand() *cobra.Command {
	opts := a.defaultOptions()
	var printConfig bool
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Receive, redact and store MCP calls, and follow the Claude logs on this machine",
		Args:  cobra.NoArgs,
		RunE: interruptible(func(ctx context.Context, cmd *cobra.Command, _ []string) error {
			opts.DataDir, opts.ClickHouse, opts.LogLevel = a.dir(), a.clickhouse, a.logLevel
			// The components' own defaults follow this.
			if err := os.Setenv(datadir.Env, a.dataDir); err != nil {
				return err
			}
			if !printConfig {
				return a.serve(ctx, cmd, opts)
			}
			config, err := opts.Printable(ctx)
			if err != nil {
				return err
			}
			encoder := yaml.NewEncoder(cmd.OutOrStdout())
			encoder.SetIndent(2)
			return encoder.Encode(config)
		}),
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&opts.Configs, "config", nil, "Collector YAML `FILE`; it adds to the default config, or replaces it if it defines pipelines")
	flags.BoolVar(&printConfig, "print-config", false, "print the config and exit")
	flags.Var(address{&opts.OTLPGRPC}, "otlp-grpc", "where to receive OTLP over gRPC: HOST:PORT, a port, or off")
	flags.Var(address{&opts.OTLPHTTP}, "otlp-http", "where to receive OTLP over HTTP")
	flags.Var(address{&opts.Activity}, "activity", "where to receive activity events and uploaded calls")
	flags.Var(age{&opts.Retention}, "retention", "delete data at this age, such as 30d (default never)")
	flags.Var(age{&opts.ContentRetention}, "content-retention", "delete only arguments, results, prompts and output at this age")
	flags.StringToStringVar(&opts.Aliases, "alias", nil, "`CONFIGURED=OWN`: a server's name in a client's config, and the one it gives itself")
	flags.StringArrayVar(&opts.Exclude, "exclude", nil, "do not read files or folders that match this `GLOB`")
	flags.BoolVar(&opts.NoContent, "no-content", false, "keep no arguments, results, prompts or output streams")
	return cmd
}

func (a *app) serve(ctx context.Context, cmd *cobra.Command, opts distribution.Options) error {
	plan, err := opts.Plan(ctx)
	if err != nil {
		return err
	}
	if err := a.dir().Create(); err != nil {
		return err
	}
	lock := flock.New(a.dir().ServeLock())
	// Other commands hold the lock for an instant, to learn whether serve runs.
	briefly, cancel := context.WithTimeout(ctx, lockPatience)
	defer cancel()
	if mine, _ := lock.TryLockContext(briefly, lockPatience/20); !mine {
		return fmt.Errorf("toolspan serve is already running on %s; stop it, or name another directory with --data-dir", a.dataDir)
	}
	defer lock.Close()
	if err := plan.CheckPorts(ctx); err != nil {
		return err
	}
	if err := datadir.SaveJSON(a.dir().ServeSettings(), plan); err != nil {
		say(cmd, "Other commands will not follow these settings: %v", err)
	}
	return opts.Run(ctx, currentVersion(), func() { announce(cmd, plan) })
}

func announce(cmd *cobra.Command, plan *distribution.Plan) {
	var text strings.Builder
	line := func(label, value string) { fmt.Fprintf(&text, "  %-10s %s\n", label, value) }
	for _, l := range plan.Listeners {
		line(l.What, l.Address)
	}
	for _, source := range plan.Sources {
		found := slices.DeleteFunc(slices.Clone(source.Paths), func(path string) bool {
			_, err := os.Stat(path)
			return err != nil
		})
		if len(found) > 0 {
			line("Reads", source.What+" in "+strings.Join(found, ", "))
		} else if len(source.Paths) > 0 {
			line("Reads", source.What+", once there is any")
		}
	}
	if plan.EngineDir != "" {
		line("Stores in", plan.EngineDir)
	}
	if plan.External != "" {
		line("Stores in", "ClickHouse at "+plan.External)
	}
	if plan.Redaction.Content {
		line("Content", "kept, redacted and capped (--no-content keeps none; --exclude skips files)")
	} else {
		line("Content", "not kept")
	}
	say(cmd, "%s\ntoolspan is ready. Press Ctrl-C to stop it.", text.String())
}
