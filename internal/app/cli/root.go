// Package cli is toolspan's command line. Each file holds one command or one family.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/toolspan/toolspan/internal/base/datadir"
	"github.com/toolspan/toolspan/internal/base/terminal"
	"github.com/toolspan/toolspan/internal/collector/distribution"
	"github.com/toolspan/toolspan/internal/process/redact"
	"github.com/toolspan/toolspan/internal/process/redactlog"
)

// version is set by a release build.
var version string

func currentVersion() string {
	if info, ok := debug.ReadBuildInfo(); version == "" && ok {
		return info.Main.Version
	}
	return version
}

// app holds the flags that all commands share.
type app struct {
	dataDir    string
	clickhouse string
	logLevel   string
	logger     *zap.Logger
}

func (a *app) dir() datadir.Dir { return datadir.Dir(a.dataDir) }

// served returns the plan of the last serve on the data directory, whose settings other commands follow.
func (a *app) served() (distribution.Plan, error) {
	plan := distribution.Plan{Redaction: redact.DefaultConfig()}
	return plan, datadir.LoadJSON(a.dir().ServeSettings(), &plan)
}

// exitCode ends the program with a status, for a command that has already said why.
type exitCode int

func (e exitCode) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

// Main runs the command line and returns its exit status.
func Main() int {
	err := newRoot().Execute()
	if code := exitCode(0); err == nil || errors.As(err, &code) {
		return int(code)
	}
	if errors.Is(err, context.Canceled) {
		return 128 + int(syscall.SIGINT)
	}
	fmt.Fprintln(os.Stderr, "toolspan:", terminal.Paragraph(redact.Default().Text(err.Error())))
	return 1
}

func newRoot() *cobra.Command {
	a := &app{}
	root := a.serveCommand()
	root.Use, root.Short = "toolspan", "See every MCP call: who made it, how long it took, whether it worked"
	root.Long = root.Short + ".\n\nWith no command, toolspan runs serve."
	root.Version, root.SilenceUsage, root.SilenceErrors = currentVersion(), true, true
	root.Args = nil // so that a mistyped command gets a suggestion
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})

	flags := root.PersistentFlags()
	flags.StringVar(&a.dataDir, "data-dir", "", "where data is kept (default $"+datadir.Env+", or toolspan in your data directory)")
	flags.StringVar(&a.clickhouse, "clickhouse", "", "use a ClickHouse server at this `DSN`, not the embedded one (default $"+distribution.ClickHouseEnv+")")
	flags.StringVar(&a.logLevel, "log-level", "warn", "debug, info, warn or error")
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error { return a.setUp(cmd) }

	root.LocalNonPersistentFlags().VisitAll(func(flag *pflag.Flag) { flag.Hidden = true }) // serve's own help has them

	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	group("Run", a.serveCommand(), a.demoCommand())
	group("Record", a.attachCommand(), a.detachCommand(), a.wrapCommand(), a.proxyCommand(), a.importCommand())
	group("Look", a.toolsCommand(), a.costCommand(), a.topCommand(), a.driftCommand(), a.sqlCommand(), a.grafanaCommand())
	group("Share", a.joinCommand(), a.tokenCommand())
	group("Keep in order", a.doctorCommand(), a.storeCommand(), a.pricesCommand(), a.redactCommand(), a.uninstallCommand())
	root.AddCommand(demoServerCommand(), &cobra.Command{
		Use: "version", Short: "Print the version", Args: cobra.NoArgs,
		Run: func(cmd *cobra.Command, _ []string) {
			fmt.Fprintf(cmd.OutOrStdout(), "toolspan %s (%s, %s/%s)\n", currentVersion(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
		},
	})
	return root
}

func (a *app) setUp(cmd *cobra.Command) error {
	level, err := zapcore.ParseLevel(a.logLevel)
	if err != nil {
		return errors.New("--log-level must be debug, info, warn or error")
	}
	a.logger = redactlog.Logger(cmd.ErrOrStderr(), level)
	if a.clickhouse == "" {
		a.clickhouse = os.Getenv(distribution.ClickHouseEnv)
	}
	if a.dataDir == "" {
		a.dataDir = string(datadir.Default())
	}
	return nil
}

// interruptible adapts a command that stops when its context does. A second signal ends it at once.
func interruptible(run func(ctx context.Context, cmd *cobra.Command, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		context.AfterFunc(ctx, stop)
		return run(ctx, cmd, args)
	}
}

// say writes a notice, which is no part of a command's result.
func say(cmd *cobra.Command, format string, args ...any) {
	fmt.Fprintln(cmd.ErrOrStderr(), terminal.Paragraph(fmt.Sprintf(format, args...)))
}
