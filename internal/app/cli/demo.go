package cli

import (
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/spf13/cobra"

	"github.com/toolspan/toolspan/internal/app/demo"
	"github.com/toolspan/toolspan/internal/base/datadir"
	"github.com/toolspan/toolspan/internal/collector/distribution"
)

func (a *app) demoCommand() *cobra.Command {
	s := &serving{}
	cmd := &cobra.Command{Use: "demo", Short: "Serve a scratch store while sample MCP traffic runs through it; none of your own data is read", Args: cobra.NoArgs}
	cmd.Flags().Var(address{&s.Page}, "page", "where to serve the page (default any free port)")
	cmd.Flags().BoolVar(&s.noOpen, "no-open", false, "do not open the page in a browser")
	cmd.RunE = interruptible(func(ctx context.Context, cmd *cobra.Command, _ []string) error {
		scratch, err := os.MkdirTemp("", "toolspan-demo")
		if err != nil {
			return err
		}
		defer os.RemoveAll(scratch)
		claude := filepath.Join(scratch, "claude")
		program, err := os.Executable()
		err = errors.Join(err, demo.WriteClaudeHome(claude), os.Setenv("CLAUDE_CONFIG_DIR", claude), freePorts(ctx, &s.Page, &s.OTLPHTTP, &s.Activity))
		if err != nil {
			return err
		}
		s.DataDir, s.LogLevel, s.Open = datadir.Dir(filepath.Join(scratch, "data")), a.logLevel, !s.noOpen && hasDesktop(cmd)
		s.Configs = []string{
			"yaml:receivers::claudecode: {cast: '', directories: [" + strconv.Quote(filepath.Join(claude, "projects")) + "]}",
			"yaml:receivers::desktoplog::directories: [" + strconv.Quote(filepath.Join(scratch, "logs")) + "]",
		}
		var playing sync.WaitGroup
		defer playing.Wait()
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		return a.serve(ctx, cmd, s, func(*distribution.Plan) {
			say(cmd, "This is sample data, and goes when you stop. In another terminal, try: toolspan top --data-dir %s", s.DataDir)
			playing.Go(func() {
				if err := (demo.Stage{Program: program, DataDir: s.DataDir, OTLPHTTP: s.OTLPHTTP, Activity: s.Activity}).Play(ctx); err != nil {
					say(cmd, "The sample traffic stopped: %v", err)
				}
			})
		})
	})
	return cmd
}

// freePorts gives each empty address a port on loopback that is free now.
func freePorts(ctx context.Context, addresses ...*string) error {
	for _, address := range addresses {
		if *address == "" {
			listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
			if err != nil {
				return err
			}
			defer listener.Close()
			*address = listener.Addr().String()
		}
	}
	return nil
}

func demoServerCommand() *cobra.Command {
	return &cobra.Command{
		Use: demo.ServerCommand, Hidden: true, Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return demo.ServeStdio(cmd.Context(), args[0]) },
	}
}
