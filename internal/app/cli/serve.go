package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"strconv"
	"strings"

	"github.com/gofrs/flock"
	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v3"

	"github.com/toolspan/toolspan/internal/base/datadir"
	"github.com/toolspan/toolspan/internal/base/terminal"
	"github.com/toolspan/toolspan/internal/collector/distribution"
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
	return distribution.Options{
		DataDir: a.dir(), LogLevel: a.logLevel, OTLPGRPC: "127.0.0.1:4317", OTLPHTTP: "127.0.0.1:4318", Activity: "127.0.0.1:8030", Page: "127.0.0.1:8031",
	}
}

// serving is the flags of serve.
type serving struct {
	distribution.Options
	printConfig, noOpen, dryRun, joined bool
}

func (s *serving) listeners() map[string]*string {
	return map[string]*string{"otlp-grpc": &s.OTLPGRPC, "otlp-http": &s.OTLPHTTP, "activity": &s.Activity, "page": &s.Page}
}

func (a *app) serveCommand() *cobra.Command {
	s := &serving{Options: a.defaultOptions()}
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Receive, redact and store MCP calls, follow the Claude logs on this machine, and serve the page",
		Args:  cobra.NoArgs,
		RunE:  interruptible(func(ctx context.Context, cmd *cobra.Command, _ []string) error { return a.runServe(ctx, cmd, s) }),
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringArrayVar(&s.Configs, "config", nil, "Collector YAML `FILE`; it adds to the default config, or replaces it if it defines pipelines")
	flags.BoolVar(&s.printConfig, "print-config", false, "print the config and exit")
	flags.Var(address{&s.OTLPGRPC}, "otlp-grpc", "where to receive OTLP over gRPC: HOST:PORT, a port, or off")
	flags.Var(address{&s.OTLPHTTP}, "otlp-http", "where to receive OTLP over HTTP")
	flags.Var(address{&s.Activity}, "activity", "where to receive activity events and uploaded calls")
	flags.Var(address{&s.Page}, "page", "where to serve the page")
	flags.BoolVar(&s.noOpen, "no-open", false, "do not open the page in a browser")
	flags.BoolVar(&s.AllowEdit, "allow-edit", false, "let the page edit Claude Code's agent files")
	flags.StringArrayVar(&s.Exclude, "exclude", nil, "do not read files or folders that match this `GLOB`")
	flags.BoolVar(&s.NoContent, "no-content", false, "keep no arguments, results, prompts or output streams")
	flags.Var(age{&s.Retention}, "retention", "delete data at this age, such as 30d (default never)")
	flags.Var(age{&s.ContentRetention}, "content-retention", "delete only arguments, results, prompts and output at this age")
	flags.StringToStringVar(&s.Aliases, "alias", nil, "`CONFIGURED=OWN`: a server's name in a client's config, and the one it gives itself")

	flags.StringVar(&s.Forward.URL, "forward", "", "keep no store, and send MCP calls without content to the collector at this `URL`")
	forwardFlags(cmd, &s.Forward)
	flags.BoolVar(&s.dryRun, "dry-run", false, "with --forward, print exactly what would leave, and send nothing")
	flags.BoolVar(&s.joined, "joined", false, "run with the settings that toolspan join has saved")

	flags.BoolVar(&s.Team.Shared, "shared", false, "serve a team: listen on all addresses, and require a token or OIDC of every sender")
	flags.StringVar(&s.Team.TLSCert, "tls-cert", "", "the listeners' certificate `FILE`")
	flags.StringVar(&s.Team.TLSKey, "tls-key", "", "its key's `FILE`")
	flags.BoolVar(&s.Team.BehindTLSProxy, "behind-tls-proxy", false, "listen beyond loopback without TLS, because a proxy in front provides it")
	flags.StringVar(&s.Team.PublicURL, "public-url", "", "the `URL` at which people reach the page")
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key")
	cmd.MarkFlagsMutuallyExclusive("forward", "shared")
	return cmd
}

func (a *app) runServe(ctx context.Context, cmd *cobra.Command, s *serving) error {
	s.DataDir, s.ClickHouse, s.LogLevel, s.Open = a.dir(), a.clickhouse, a.logLevel, !s.noOpen && !s.Team.Shared && hasDesktop(cmd)
	if s.joined {
		if err := datadir.LoadJSON(a.dir().Joined(), &s.Options); err != nil || s.Forward.URL == "" {
			return errors.Join(err, errors.New("this machine has not joined a team; run toolspan join URL"))
		}
	}
	if s.Forward.URL == "" && (s.dryRun || s.Forward.Content || s.Forward.Usage || len(s.Forward.Servers) > 0) {
		return errors.New("--dry-run, --only-server, --send-content and --send-usage need --forward URL")
	}
	for flag, listener := range s.listeners() {
		if s.Team.Shared && !cmd.Flags().Changed(flag) {
			*listener = strings.TrimPrefix(*listener, "127.0.0.1")
		} else if s.dryRun && !cmd.Flags().Changed(flag) { // it would take data that is meant for the real one
			*listener = ""
		}
	}
	if s.dryRun {
		scratch, err := a.dryRunDir()
		if s.Forward.DryRunDir = scratch; err != nil {
			return err
		}
		defer os.RemoveAll(string(scratch))
	}
	if !s.printConfig {
		return a.serve(ctx, cmd, s, func(*distribution.Plan) {})
	}
	s.Open = false
	config, err := s.Printable(ctx)
	if err != nil {
		return err
	}
	encoder := yaml.NewEncoder(cmd.OutOrStdout())
	encoder.SetIndent(2)
	return encoder.Encode(config)
}

func hasDesktop(cmd *cobra.Command) bool {
	graphical := runtime.GOOS == "darwin" || runtime.GOOS == "windows" || os.Getenv("DISPLAY")+os.Getenv("WAYLAND_DISPLAY") != ""
	return graphical && terminal.Is(cmd.ErrOrStderr()) && os.Getenv("SSH_CONNECTION") == ""
}

// dryRunDir returns a scratch folder with a copy of the bookmarks, so that a dry run starts where a real one would.
func (a *app) dryRunDir() (datadir.Dir, error) {
	scratch, err := os.MkdirTemp("", "toolspan-dry-run")
	if err == nil {
		if err = os.CopyFS(datadir.Dir(scratch).Bookmarks(), os.DirFS(a.dir().Bookmarks())); errors.Is(err, fs.ErrNotExist) {
			err = nil
		}
	}
	return datadir.Dir(scratch), err
}

func (a *app) serve(ctx context.Context, cmd *cobra.Command, s *serving, ready func(*distribution.Plan)) error {
	state := cmp.Or(s.Forward.DryRunDir, s.DataDir)
	// The components' own defaults follow this.
	if err := errors.Join(os.Setenv(datadir.Env, string(state)), state.Create()); err != nil {
		return err
	}
	plan, err := s.Plan(ctx)
	if err != nil {
		return err
	}
	lock := flock.New(state.ServeLock())
	// Other commands hold the lock for an instant, to learn whether serve runs.
	briefly, cancel := context.WithTimeout(ctx, lockPatience)
	defer cancel()
	if mine, _ := lock.TryLockContext(briefly, lockPatience/20); !mine {
		return fmt.Errorf("toolspan serve is already running on %s; stop it, or name another directory with --data-dir", state)
	}
	defer lock.Close()
	if err := plan.CheckPorts(ctx); err != nil {
		return err
	}
	tuneGC(1 << 30) // well under the memory limiter's
	go releaseWhenIdle(ctx)
	plan.PID, plan.Joined = os.Getpid(), s.joined
	if err := datadir.SaveJSON(state.ServeSettings(), plan); err != nil {
		say(cmd, "Other commands will not follow these settings: %v", err)
	}
	return s.Run(ctx, currentVersion(), func() {
		announce(cmd, plan, s.Team.Shared)
		ready(plan)
	})
}
