package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/natefinch/atomic"
	"github.com/spf13/cobra"
	"go.opentelemetry.io/collector/config/configtls"
	"golang.org/x/term"

	"github.com/toolspan/toolspan/internal/app/attach"
	"github.com/toolspan/toolspan/internal/app/autostart"
	"github.com/toolspan/toolspan/internal/base/datadir"
	"github.com/toolspan/toolspan/internal/base/terminal"
	"github.com/toolspan/toolspan/internal/collector/distribution"
	"github.com/toolspan/toolspan/internal/deliver/otlpclient"
)

// forwardFlags say what may leave the machine. Serve and join share them.
func forwardFlags(cmd *cobra.Command, into *distribution.Forwarding) {
	flags := cmd.Flags()
	flags.StringSliceVar(&into.Servers, "only-server", nil, "forward only the calls of servers that match this `GLOB` (default all)")
	flags.BoolVar(&into.Content, "send-content", false, "forward arguments, results and output streams too")
	flags.BoolVar(&into.Usage, "send-usage", false, "forward agents' tokens, cost and runs too; with --send-content, their prompts and replies")
	flags.StringVar(&into.CAFile, "ca-file", "", "trust the certificates in this `FILE` when forwarding")
	flags.StringSliceVar(&into.TokenCommand, "token-command", nil, "a command that prints the token, its `WORDS` separated by commas")
}

func (a *app) joinCommand() *cobra.Command {
	opts := distribution.Options{}
	cmd := &cobra.Command{
		Use:   "join URL",
		Short: "Forward this machine's MCP calls to a team's toolspan, now and from each login on",
		Long: "Check the token, save it, and start a forwarder that comes back at each login. It needs no administrator rights.\n" +
			"The token is read from $" + otlpclient.TokenEnv + ", or else asked for. To see first what would leave, run\ntoolspan serve --forward URL --dry-run. toolspan uninstall undoes this.",
		Args: cobra.ExactArgs(1),
	}
	forwardFlags(cmd, &opts.Forward)
	cmd.Flags().StringArrayVar(&opts.Exclude, "exclude", nil, "do not read files or folders that match this `GLOB`")
	cmd.RunE = interruptible(func(ctx context.Context, cmd *cobra.Command, args []string) (err error) {
		if a.dataDir, err = filepath.Abs(a.dataDir); err != nil {
			return err
		}
		if opts.Forward.CAFile != "" {
			opts.Forward.CAFile, _ = filepath.Abs(opts.Forward.CAFile) // it has just worked
		}
		opts.Forward.URL, opts.DataDir, opts.LogLevel, opts.LogFile = args[0], a.dir(), "warn", a.dir().Log()
		plan, err := opts.Plan(ctx)
		if err != nil {
			return err
		}
		token, err := checkedToken(ctx, cmd, opts.Forward)
		if err != nil {
			return err
		}
		if err := errors.Join(a.dir().Create(), a.leave(ctx)); err != nil {
			return err
		}
		program, err := attach.FindProgram(a.dir().Bin())
		if err == nil {
			err = errors.Join(program.Install(), atomic.WriteFile(a.dir().ForwardToken(), strings.NewReader(token)), datadir.SaveJSON(a.dir().Joined(), opts))
		}
		_ = os.Unsetenv(otlpclient.TokenEnv) // the file must count, so that joining again renews it
		if err == nil {
			err = autostart.Install(ctx, []string{program.Path, "serve", "--joined", "--data-dir", a.dataDir})
		}
		if err != nil {
			return err
		}
		if !a.await(ctx, true) {
			return fmt.Errorf("the forwarder did not start; see %s", a.dir().Log())
		}
		say(cmd, "Joined. This machine now sends %s.\nRun toolspan attach, so that your clients' stdio servers are recorded with their tools' names.", plan.Forward)
		return nil
	})
	return cmd
}

// checkedToken returns the token to save, once the server has accepted it.
func checkedToken(ctx context.Context, cmd *cobra.Command, to distribution.Forwarding) (string, error) {
	token := os.Getenv(otlpclient.TokenEnv)
	if token == "" && len(to.TokenCommand) == 0 {
		fmt.Fprint(cmd.ErrOrStderr(), "Token: ")
		if terminal.Is(os.Stdin) {
			typed, _ := term.ReadPassword(int(os.Stdin.Fd())) // an empty one is refused below
			token = string(typed)
		} else {
			token, _ = bufio.NewReader(cmd.InOrStdin()).ReadString('\n')
		}
		fmt.Fprintln(cmd.ErrOrStderr())
	}
	token = strings.TrimSpace(token)
	credential := func() string { return token }
	if len(to.TokenCommand) > 0 {
		credential = otlpclient.Credential("", to.TokenCommand)
	}
	sender, err := otlpclient.NewSender(ctx, to.URL, configtls.ClientConfig{Config: configtls.Config{CAFile: to.CAFile}}, credential)
	if err == nil {
		err = sender.Check(ctx)
	}
	if err != nil {
		return "", fmt.Errorf("nothing was set up, because %w", err)
	}
	return token, nil
}

// leave stops the forwarder that join has started, and its start at login. Any other serve is the user's to stop.
func (a *app) leave(ctx context.Context) error {
	plan, err := a.served()
	if a.serving() && !plan.Joined {
		return errors.New("toolspan serve is running; stop it first")
	}
	if _, missing := os.Stat(a.dir().Joined()); missing != nil {
		return nil //nolint:nilerr // it has not joined
	}
	if err = errors.Join(err, autostart.Remove(ctx)); err == nil && a.serving() {
		if forwarder, err := os.FindProcess(plan.PID); err == nil && forwarder.Signal(syscall.SIGTERM) != nil {
			_ = forwarder.Kill() // Windows has no signals
		}
		if !a.await(ctx, false) {
			return fmt.Errorf("the forwarder, process %d, did not stop", plan.PID)
		}
	}
	return errors.Join(err, os.RemoveAll(a.dir().ForwardToken()), os.RemoveAll(a.dir().Joined()))
}

// await waits for serve to be running, or not to be.
func (a *app) await(ctx context.Context, serving bool) bool {
	for deadline := time.Now().Add(30 * time.Second); a.serving() != serving; time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) || ctx.Err() != nil {
			return false
		}
	}
	return true
}
