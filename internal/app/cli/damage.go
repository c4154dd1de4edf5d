package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/toolspan/toolspan/internal/app/doctor"
	"github.com/toolspan/toolspan/internal/storage/damage"
)

func (a *app) checkCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "check",
		Short: "Read all of the store, set aside its damaged parts, and say what they held",
		Args:  cobra.NoArgs,
		RunE: a.withDatabase(func(ctx context.Context, cmd *cobra.Command, db *database, _ []string) error {
			return a.printFindings(cmd, func(checks doctor.Doctor) { checkDamage(ctx, checks, db, damage.Everything) })
		}),
	}
}

func checkDamage(ctx context.Context, checks doctor.Doctor, db *database, budget uint64) {
	db.mender.OnSetAside = nil // the findings tell of them
	checks.Damage(ctx, db.writer, db.mender, budget)
}

func (a *app) acknowledgeCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "acknowledge",
		Short: "Stop doctor and the page from reporting the damage found so far; deletes nothing",
		Args:  cobra.NoArgs,
		RunE: a.withDatabase(func(ctx context.Context, cmd *cobra.Command, db *database, _ []string) error {
			count, err := damage.Acknowledge(ctx, db.writer)
			if err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "Acknowledged %d damaged parts. Their files stay where they are.\n", count)
			return nil
		}),
	}
}
