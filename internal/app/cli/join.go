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
	"github.com/toolspan/toolspan/internal/base/clock"
	"github.com/toolspan/toolspan/internal/base/datadir"
	"github.com/toolspan/toolspan/internal/base/terminal"
	"github.com/toolspan/toolspan/internal/collector/distribution"
	"github.com/toolspan/toolspan/internal/deliver/otlpclient"
)

// These bound the wait for the forwarder to start or stop.
const (
	forwarderTimeout = 30 * time.Second
	forwarderPoll    = 100 * time.Millisecond
)

func (a *app) joinCommand() *cobra.Command {
	var options distribution.Options
	cmd := &cobra.Command{
		Use:   "join URL",
		Short: "Forward this machine's MCP calls to a team's toolspan, now and from each login on",
		Long: "Check the token, save it, and start a forwarder that comes back at each login. It needs no administrator rights.\n" +
			"It keeps this shell's PATH, proxy and certificate variables, and those that say where Claude's files are.\n" +
			"The token is read from $" + otlpclient.TokenEnv + ", or else asked for. To see first what would leave, run\n" +
			"toolspan serve --forward URL --dry-run. toolspan uninstall undoes this.",
		Args: cobra.ExactArgs(1),
	}
	addForwardFlags(cmd, &options.Forward)
	cmd.Flags().StringArrayVar(&options.Exclude, "exclude", nil, "do not read files or folders that match this `GLOB`")
	cmd.RunE = interruptible(func(ctx context.Context, cmd *cobra.Command, args []string) error {
		options.Forward.URL = args[0]
		return a.join(ctx, cmd, options)
	})
	return cmd
}

func (a *app) join(ctx context.Context, cmd *cobra.Command, options distribution.Options) error {
	// The forwarder will start in another working directory, so each path must be absolute.
	dataDir, err := filepath.Abs(a.dataDir)
	if err != nil {
		return err
	}
	a.dataDir = dataDir
	options.DataDir = a.dir()
	options.LogLevel = defaultLogLevel
	options.LogFile = a.dir().Log()
	plan, err := options.Plan(ctx)
	if err != nil {
		return err
	}

	settings, err := settingsToJoin(options)
	if err != nil {
		return err
	}

	token := os.Getenv(otlpclient.TokenEnv)
	if token == "" && len(options.Forward.TokenCommand) == 0 {
		token = askForToken(cmd)
	}
	token = strings.TrimSpace(token)
	if err := checkToken(ctx, settings.Forward, token); err != nil {
		return fmt.Errorf("nothing was set up, because %w", err)
	}
	if err := settings.tryCommandAsAtLogin(ctx); err != nil {
		say(cmd, "Warning: without this shell's variables and folder, as at login, %v.\n"+
			"Have the command set what it needs, as in --token-command env,NAME=VALUE,PROGRAM, and join again.", err)
	}

	if err := a.dir().Create(); err != nil {
		return err
	}
	if err := a.leave(ctx); err != nil {
		return err
	}
	if err := a.startForwarder(ctx, settings, token); err != nil {
		return err
	}
	say(cmd, "Joined. This machine now sends %s.\n"+
		"Run toolspan attach, so that your clients' stdio servers are recorded with their tools' names.", plan.Forward)
	return nil
}

// askForToken reads a token from standard input, without showing it. If that fails the token is empty, and the server refuses it.
func askForToken(cmd *cobra.Command) string {
	fmt.Fprint(cmd.ErrOrStderr(), "Token: ")
	defer fmt.Fprintln(cmd.ErrOrStderr())
	if terminal.Is(os.Stdin) {
		typed, _ := term.ReadPassword(int(os.Stdin.Fd()))
		return string(typed)
	}
	line, _ := bufio.NewReader(cmd.InOrStdin()).ReadString('\n')
	return line
}

// checkToken asks the server whether it accepts the token, or else the one that the token command prints.
func checkToken(ctx context.Context, to distribution.Forwarding, token string) error {
	credential := otlpclient.Token(token)
	if len(to.TokenCommand) > 0 {
		credential = otlpclient.TokenCommand(to.TokenCommand)
	}
	sender, err := otlpclient.NewSender(ctx, to.URL, configtls.ClientConfig{Config: configtls.Config{CAFile: to.CAFile}}, credential)
	if err != nil {
		return err
	}
	return sender.Check(ctx)
}

// startForwarder saves what serve --joined needs, and has it run now and at each login.
func (a *app) startForwarder(ctx context.Context, settings joinedSettings, token string) error {
	program, err := attach.FindProgram(a.dir().Bin())
	if err != nil {
		return err
	}
	if err := program.Install(); err != nil {
		return err
	}
	if err := atomic.WriteFile(a.dir().ForwardToken(), strings.NewReader(token)); err != nil {
		return err
	}
	if err := datadir.SaveJSON(a.dir().Joined(), settings); err != nil {
		return err
	}
	// The forwarder would inherit this variable and prefer it to the file, which is where a new token is put.
	_ = os.Unsetenv(otlpclient.TokenEnv)
	if err := autostart.Install(ctx, []string{program.Path, "serve", "--joined", "--data-dir", a.dataDir}); err != nil {
		return err
	}
	if !waitFor(ctx, a.serving) {
		return fmt.Errorf("the forwarder did not start; see %s", a.dir().Log())
	}
	return nil
}

// leave undoes join, if the machine has joined. It refuses while any other serve runs, since that is the user's to stop.
func (a *app) leave(ctx context.Context) error {
	plan, planErr := a.served()
	if a.serving() && !plan.Joined {
		return errors.New("toolspan serve is running; stop it first")
	}
	if !exists(a.dir().Joined()) {
		return nil
	}
	// This comes first, or a service manager would start the forwarder again.
	autostartErr := autostart.Remove(ctx)
	if autostartErr == nil && plan.Joined && a.serving() {
		if err := a.stopForwarder(ctx, plan.PID); err != nil {
			return err
		}
	}
	// The token and the settings go even after a failure, so that nothing can start to send again.
	tokenErr := os.RemoveAll(a.dir().ForwardToken())
	settingsErr := os.RemoveAll(a.dir().Joined())
	return errors.Join(planErr, autostartErr, tokenErr, settingsErr)
}

func (a *app) stopForwarder(ctx context.Context, pid int) error {
	if forwarder, err := os.FindProcess(pid); err == nil {
		if err := forwarder.Signal(syscall.SIGTERM); err != nil {
			_ = forwarder.Kill() // Windows has no signals.
		}
	}
	if !waitFor(ctx, func() bool { return !a.serving() }) {
		return fmt.Errorf("the forwarder, process %d, did not stop", pid)
	}
	return nil
}

// waitFor reports whether a condition comes true within forwarderTimeout.
func waitFor(ctx context.Context, condition func() bool) bool {
	ctx, cancel := context.WithTimeout(ctx, forwarderTimeout)
	defer cancel()
	for !condition() {
		if !clock.Pause(ctx, forwarderPoll) {
			return false
		}
	}
	return true
}
