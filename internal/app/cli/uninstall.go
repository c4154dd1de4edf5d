package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/toolspan/toolspan/internal/app/attach"
	"github.com/toolspan/toolspan/internal/storage/engine"
)

func (a *app) uninstallCommand() *cobra.Command {
	var purge bool
	cmd := &cobra.Command{
		Use:   "uninstall",
		Short: "Undo all that toolspan has set up; the data stays unless you say --purge",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := a.leave(cmd.Context()); err != nil {
				return err
			}
			var all selection
			// A client that still names the copy must keep finding it.
			if err := a.detach(cmd, &all); err != nil {
				return fmt.Errorf("%w\nNothing was deleted", err)
			}
			configs, err := all.configs()
			errs := []error{err, os.RemoveAll(a.dir().Bin()), os.RemoveAll(a.dir().Attached()), os.RemoveAll(engine.CacheDir())}
			for _, config := range configs {
				errs = append(errs, attach.RemoveBackup(config))
			}
			if purge {
				errs = append(errs, a.dir().Purge())
			}
			if err := errors.Join(errs...); err != nil {
				return err
			}
			if purge {
				say(cmd, "Removed the backups, the downloaded ClickHouse and the data.")
			} else {
				say(cmd, "Removed the backups and the downloaded ClickHouse. The data stays in %s; --purge deletes it.", a.dataDir)
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&purge, "purge", false, "delete the recorded data too")
	return cmd
}
