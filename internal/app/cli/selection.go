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
	"github.com/toolspan/toolspan/internal/base/terminal"
	"github.com/toolspan/toolspan/internal/process/redact"
)

// selection says which entries of the clients' configs attach or detach changes.
// The zero value selects every server in the user's own configs.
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

// selects reports whether a filter lets a name through. An empty filter lets all through.
func selects(filter []string, name string) bool {
	return len(filter) == 0 || slices.Contains(filter, name)
}

// projectDirs returns the selected projects as absolute paths.
func (s *selection) projectDirs() ([]string, error) {
	var dirs []string
	for _, project := range s.projects {
		dir, err := filepath.Abs(project)
		if err != nil {
			return nil, err
		}
		dirs = append(dirs, dir)
	}
	return dirs, nil
}

// configs returns each selected config file that exists, once.
func (s *selection) configs() ([]attach.Config, error) {
	for _, client := range s.clients {
		if !slices.Contains(attach.Clients, client) {
			return nil, fmt.Errorf("unknown client %q; use %s", client, strings.Join(attach.Clients, ", "))
		}
	}
	projects, err := s.projectDirs()
	if err != nil {
		return nil, err
	}
	configs := attach.UserConfigs(runtime.GOOS, os.Getenv)
	for _, project := range projects {
		for _, config := range attach.ProjectConfigs(project) {
			if !slices.Contains(configs, config) {
				configs = append(configs, config)
			}
		}
	}
	return slices.DeleteFunc(configs, func(config attach.Config) bool { return !selects(s.clients, config.Client) }), nil
}

// serverChange changes a server's entry in memory, and reports whether there was anything to change.
type serverChange func(*attach.Server) (changed bool, err error)

// edits are changes that have been shown to the user, and are not saved yet.
type edits struct {
	// configs is how many files were looked at.
	configs int
	changed []*attach.File
	// seen holds the names of the selected servers that were found, whether or not they changed.
	seen []string
	// problems are about single files and servers, and do not stop the others from being saved.
	problems []error
}

// edit changes each selected server in memory, and shows the change.
func (s *selection) edit(cmd *cobra.Command, change serverChange) (*edits, error) {
	configs, err := s.configs()
	if err != nil {
		return nil, err
	}
	e := &edits{configs: len(configs)}
	for _, config := range configs {
		file, err := attach.Read(config)
		if err != nil {
			e.problems = append(e.problems, err)
			continue
		}
		for _, server := range file.Servers {
			if selects(s.servers, server.Name) {
				e.apply(cmd, file, server, change)
			}
		}
	}
	unseen := slices.DeleteFunc(slices.Clone(s.servers), func(name string) bool { return slices.Contains(e.seen, name) })
	if len(unseen) > 0 {
		names := strings.Join(unseen, " or ")
		e.problems = append(e.problems, fmt.Errorf("no stdio server is named %s; for an HTTP server, use toolspan proxy", names))
	}
	return e, nil
}

func (e *edits) apply(cmd *cobra.Command, file *attach.File, server *attach.Server, change serverChange) {
	e.seen = append(e.seen, server.Name)
	before := server.Command()
	changed, err := change(server)
	if err != nil {
		e.problems = append(e.problems, fmt.Errorf("%s in %s was left alone: %w", server.Name, file.Path, err))
		return
	}
	if !changed {
		return
	}
	out := cmd.OutOrStdout()
	if !slices.Contains(e.changed, file) {
		e.changed = append(e.changed, file)
		fmt.Fprintf(out, "%s (%s)\n", terminal.Escape(file.Path), file.Client)
	}
	fmt.Fprintf(out, "  %s\n    - %s\n    + %s\n", terminal.Escape(server.Name), showCommand(before), showCommand(server.Command()))
}

// showCommand makes a command line safe to print, since its arguments often hold keys.
func showCommand(words []string) string {
	return terminal.Escape(redact.Default().Text(strings.Join(words, " ")))
}

// finish saves the changed files, unless this is a dry run. It returns all that has gone wrong since the edit began.
func (e *edits) finish(cmd *cobra.Command, dryRun bool) error {
	if dryRun {
		say(cmd, "This was a dry run: %d of %d config files would change.", len(e.changed), e.configs)
		return errors.Join(e.problems...)
	}
	allSaved := true
	for _, file := range e.changed {
		if err := file.Save(); err != nil {
			e.problems = append(e.problems, err)
			allSaved = false
		}
	}
	switch {
	case e.configs == 0:
		say(cmd, "Found no config of Claude Desktop, Claude Code, Cursor or VS Code. With another client, see toolspan wrap --help.")
	case len(e.changed) == 0:
		say(cmd, "Nothing to change in %s.", english.Plural(e.configs, "config file", ""))
	case allSaved:
		say(cmd, "Changed %s. It takes effect when the client restarts.", english.Plural(len(e.changed), "config file", ""))
	}
	return errors.Join(e.problems...)
}
