package cli

import (
	"errors"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/toolspan/toolspan/internal/app/attach"
	"github.com/toolspan/toolspan/internal/base/datadir"
)

func (a *app) attachCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "attach [SERVER...]",
		Short: "Run the stdio servers of Claude Desktop, Claude Code, Cursor and VS Code through wrap",
	}
	selected := selectionFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, servers []string) error {
		selected.servers = servers
		return a.attach(cmd, selected)
	}
	return cmd
}

func (a *app) attach(cmd *cobra.Command, selected *selection) error {
	program, err := attach.FindProgram(a.dir().Bin())
	if err != nil {
		return err
	}
	// Each entry names the data directory, since clients start their servers with few variables and the default could differ there.
	dataDir, err := filepath.Abs(a.dataDir)
	if err != nil {
		return err
	}
	edits, err := selected.edit(cmd, func(server *attach.Server) (bool, error) { return server.Wrap(program.Path, dataDir) })
	if err != nil {
		return err
	}
	// This happens even if no entry changes, so that attaching again renews the copy of the program.
	if len(edits.seen) > 0 && !selected.dryRun {
		if err := a.prepareToAttach(program, selected); err != nil {
			return errors.Join(append(edits.problems, err)...)
		}
	}
	return edits.finish(cmd, selected.dryRun)
}

// prepareToAttach puts the program where the entries will name it, and notes the projects so that detach can find them again.
func (a *app) prepareToAttach(program attach.Program, selected *selection) error {
	if err := a.dir().Create(); err != nil {
		return err
	}
	if err := program.Install(); err != nil {
		return err
	}
	earlier, err := a.attachedProjects()
	if err != nil {
		return err
	}
	added, err := selected.projectDirs()
	if err != nil {
		return err
	}
	projects := slices.Concat(earlier, added)
	slices.Sort(projects)
	return datadir.SaveJSON(a.dir().Attached(), slices.Compact(projects))
}

func (a *app) attachedProjects() ([]string, error) {
	var projects []string
	if err := datadir.LoadJSON(a.dir().Attached(), &projects); err != nil {
		return nil, err
	}
	return projects, nil
}

func (a *app) detachCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "detach [SERVER...]", Short: "Take wrap out of the clients' configs again"}
	selected := selectionFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, servers []string) error {
		selected.servers = servers
		return a.detach(cmd, selected)
	}
	return cmd
}

// detach adds every project that was ever attached to the selection, and takes wrap out of the selected servers.
func (a *app) detach(cmd *cobra.Command, selected *selection) error {
	projects, err := a.attachedProjects()
	if err != nil {
		return err
	}
	selected.projects = append(selected.projects, projects...)
	edits, err := selected.edit(cmd, func(server *attach.Server) (bool, error) { return server.Unwrap(), nil })
	if err != nil {
		return err
	}
	return edits.finish(cmd, selected.dryRun)
}
