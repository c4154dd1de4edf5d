package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/toolspan/toolspan/internal/app/attach"
	"github.com/toolspan/toolspan/internal/base/datadir"
	"github.com/toolspan/toolspan/internal/base/terminal"
	"github.com/toolspan/toolspan/internal/process/redact"
)

// selection is which entries attach or detach changes.
type selection struct {
	servers, clients, projects []string
	dryRun                     bool
}

func selectionFlags(cmd *cobra.Command) *selection {
	s := &selection{}
	cmd.Flags().StringSliceVar(&s.clients, "client", nil, "only this client: "+strings.Join(attach.Clients, ", "))
	cmd.Flags().StringArrayVar(&s.projects, "project", nil, "also the shared configs of the project in this `DIR`")
	cmd.Flags().BoolVar(&s.dryRun, "dry-run", false, "show the changes and make none")
	return s
}

func (s *selection) configs() ([]attach.Config, error) {
	for _, client := range s.clients {
		if !slices.Contains(attach.Clients, client) {
			return nil, fmt.Errorf("unknown client %q; use %s", client, strings.Join(attach.Clients, ", "))
		}
	}
	configs := attach.UserConfigs(runtime.GOOS, os.Getenv)
	for i := range s.projects {
		var err error
		if s.projects[i], err = filepath.Abs(s.projects[i]); err != nil {
			return nil, err
		}
		for _, config := range attach.ProjectConfigs(s.projects[i]) {
			if !slices.Contains(configs, config) {
				configs = append(configs, config)
			}
		}
	}
	return slices.DeleteFunc(configs, func(c attach.Config) bool { return len(s.clients) > 0 && !slices.Contains(s.clients, c.Client) }), nil
}

// edit changes each selected server, shows the change, and saves it. One bad file does not stop the others.
func (s *selection) edit(cmd *cobra.Command, beforeSaving func() error, change func(*attach.Server) (bool, error)) error {
	configs, err := s.configs()
	if err != nil {
		return err
	}
	var errs []error
	var changed []*attach.File
	unseen := slices.Clone(s.servers)
	for _, config := range configs {
		file, err := attach.Read(config)
		if err != nil {
			errs = append(errs, err)
			continue
		}
		for _, server := range file.Servers {
			if len(s.servers) > 0 && !slices.Contains(s.servers, server.Name) {
				continue
			}
			unseen = slices.DeleteFunc(unseen, func(name string) bool { return name == server.Name })
			before := server.Command()
			if did, err := change(server); err != nil {
				errs = append(errs, fmt.Errorf("%s in %s was left alone: %w", server.Name, config.Path, err))
			} else if did {
				if !slices.Contains(changed, file) {
					changed = append(changed, file)
					fmt.Fprintf(cmd.OutOrStdout(), "%s (%s)\n", terminal.Escape(config.Path), config.Client)
				}
				fmt.Fprintf(cmd.OutOrStdout(), "  %s\n    - %s\n    + %s\n", terminal.Escape(server.Name), showCommand(before), showCommand(server.Command()))
			}
		}
	}
	if len(unseen) > 0 {
		errs = append(errs, fmt.Errorf("no stdio server is named %s; for an HTTP server, use toolspan proxy", strings.Join(unseen, " or ")))
	}
	return errors.Join(append(errs, s.save(cmd, changed, len(configs), beforeSaving))...)
}

func (s *selection) save(cmd *cobra.Command, changed []*attach.File, looked int, before func() error) error {
	if s.dryRun {
		say(cmd, "This was a dry run: %d of %d config files would change.", len(changed), looked)
		return nil
	}
	if err := before(); err != nil {
		return err
	}
	var errs []error
	for _, file := range changed {
		errs = append(errs, file.Save())
	}
	if looked == 0 {
		say(cmd, "Found no config of Claude Desktop, Claude Code, Cursor or VS Code. With another client, see toolspan wrap --help.")
	} else if len(changed) == 0 {
		say(cmd, "Nothing to change in %s.", english.Plural(looked, "config file", ""))
	} else if errors.Join(errs...) == nil {
		say(cmd, "Changed %s. It takes effect when the client restarts.", english.Plural(len(changed), "config file", ""))
	}
	return errors.Join(errs...)
}

func showCommand(words []string) string {
	return terminal.Escape(redact.Default().Text(strings.Join(words, " ")))
}

func (a *app) attachCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "attach [SERVER...]",
		Short: "Run the stdio servers of Claude Desktop, Claude Code, Cursor and VS Code through wrap",
	}
	s := selectionFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, servers []string) error {
		s.servers = servers
		program, err := attach.FindProgram(a.dir().Bin())
		if err != nil {
			return err
		}
		// Clients start their servers with few variables, so the default could differ there.
		dataDir, err := filepath.Abs(a.dataDir)
		if err != nil {
			return err
		}
		used := false
		prepare := func() error {
			var projects []string
			if !used {
				return nil
			}
			if err := errors.Join(a.dir().Create(), program.Install(), datadir.LoadJSON(a.dir().Attached(), &projects)); err != nil {
				return err
			}
			return datadir.SaveJSON(a.dir().Attached(), slices.Compact(slices.Sorted(slices.Values(append(projects, s.projects...)))))
		}
		return s.edit(cmd, prepare, func(server *attach.Server) (bool, error) {
			used = true
			return server.Wrap(program.Path, dataDir)
		})
	}
	return cmd
}

func (a *app) detachCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "detach [SERVER...]", Short: "Take wrap out of the clients' configs again"}
	s := selectionFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, servers []string) error {
		s.servers = servers
		return a.detach(cmd, s)
	}
	return cmd
}

func (a *app) detach(cmd *cobra.Command, s *selection) error {
	var projects []string
	if err := datadir.LoadJSON(a.dir().Attached(), &projects); err != nil {
		return err
	}
	s.projects = append(s.projects, projects...)
	return s.edit(cmd, func() error { return nil }, func(server *attach.Server) (bool, error) { return server.Unwrap(), nil })
}
