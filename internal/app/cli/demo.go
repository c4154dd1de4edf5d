package cli

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/toolspan/toolspan/internal/source/fileformat"

	"github.com/spf13/cobra"

	"github.com/toolspan/toolspan/internal/app/demo"
	"github.com/toolspan/toolspan/internal/base/datadir"
)

func (a *app) demoCommand() *cobra.Command {
	flags := &serveFlags{}
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Serve a scratch store while sample MCP traffic runs through it; none of your own data is read",
		Args:  cobra.NoArgs,
		RunE:  interruptible(func(ctx context.Context, cmd *cobra.Command, _ []string) error { return a.runDemo(ctx, cmd, flags) }),
	}
	cmd.Flags().Var(address{value: &flags.Page}, "page", "where to serve the page (default any free port)")
	cmd.Flags().BoolVar(&flags.noOpen, "no-open", false, "do not open the page in a browser")
	return cmd
}

func (a *app) runDemo(ctx context.Context, cmd *cobra.Command, flags *serveFlags) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "toolspan-demo")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	if err := useSampleFiles(flags, scratch); err != nil {
		return err
	}
	if err := assignFreePorts(ctx, &flags.Page, &flags.OTLPHTTP, &flags.Activity); err != nil {
		return err
	}
	flags.DataDir = datadir.Dir(filepath.Join(scratch, "data"))
	flags.LogLevel = a.logLevel
	flags.Open = !flags.noOpen && hasDesktop(cmd)
	stage := demo.Stage{Program: program, DataDir: flags.DataDir, OTLPHTTP: flags.OTLPHTTP, Activity: flags.Activity}

	// The traffic must have stopped before the scratch folder is removed.
	var playing sync.WaitGroup
	defer playing.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	return serve(ctx, cmd, flags, func() {
		say(cmd, "This is sample data, and goes when you stop. In another terminal, try: toolspan top --data-dir %s", flags.DataDir)
		playing.Go(func() {
			if err := stage.Play(ctx); err != nil {
				say(cmd, "The sample traffic stopped: %v", err)
			}
		})
	})
}

// useSampleFiles points all that reads Claude's files at samples in the scratch folder, and away from the user's own.
func useSampleFiles(flags *serveFlags, scratch string) error {
	claudeHome := filepath.Join(scratch, "claude")
	if err := demo.WriteClaudeHome(claudeHome); err != nil {
		return err
	}
	samples := "yaml:receivers::claudecode::directories: [" + strconv.Quote(filepath.Join(claudeHome, "projects")) + "]"
	flags.Configs = append(followOnly(filepath.Join(scratch, "logs")), samples)
	return os.Setenv("CLAUDE_CONFIG_DIR", claudeHome) // The page finds Claude Code's folder through this.
}

// followOnly returns configs under which serve looks for each format of file in one folder, or not at all.
func followOnly(folder string) []string {
	var configs []string
	for _, format := range fileformat.All {
		followed := format.Followed
		if followed == nil {
			continue
		}
		places := "''"
		if followed.OrDefault != nil { // With no place named, it would look in this system's.
			places = "[" + strconv.Quote(folder) + "]"
		}
		configs = append(configs, "yaml:receivers::"+followed.Receiver+"::"+followed.Setting+": "+places)
	}
	return configs
}

// assignFreePorts gives each empty address a port on loopback that is free now.
func assignFreePorts(ctx context.Context, addresses ...*string) error {
	for _, address := range addresses {
		if *address != "" {
			continue
		}
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", loopbackHost+":0")
		if err != nil {
			return err
		}
		defer listener.Close() // Each port is held until all are chosen, so that no two are the same.
		*address = listener.Addr().String()
	}
	return nil
}

// demoServerCommand runs one of the demo's stdio servers. The demo starts it, through wrap.
func demoServerCommand() *cobra.Command {
	return &cobra.Command{
		Use:    demo.ServerCommand,
		Hidden: true,
		Args:   cobra.ExactArgs(1),
		RunE:   func(cmd *cobra.Command, args []string) error { return demo.ServeStdio(cmd.Context(), args[0]) },
	}
}
