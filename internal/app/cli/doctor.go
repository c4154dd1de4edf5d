package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/toolspan/toolspan/internal/app/doctor"
	"github.com/toolspan/toolspan/internal/base/terminal"
)

func (a *app) doctorCommand() *cobra.Command {
	return &cobra.Command{
		Use: "doctor", Short: "Say what was found, what is not arriving, and what to do", Args: cobra.NoArgs,
		RunE: interruptible(func(ctx context.Context, cmd *cobra.Command, _ []string) error {
			failed := false
			d := doctor.Doctor{Dir: a.dir(), Serving: a.serving(), Say: func(level doctor.Level, topic, text string) {
				failed = failed || level == doctor.Fail
				fmt.Fprintf(cmd.OutOrStdout(), "%-4s  %-15s %s\n", level, topic, terminal.Escape(text))
			}}
			plan, err := a.served()
			if err == nil && plan.DataDir == "" { // serve has never run
				if fresh, err := a.defaultOptions().Plan(ctx); err == nil {
					plan = *fresh
				}
			}
			d.Machine(ctx, &plan)
			if plan.Forward == "" {
				db := &database{}
				defer db.close()
				err := a.open(ctx, cmd, db)
				d.Store(ctx, db.writer, err)
			}
			if failed {
				return exitCode(1)
			}
			return nil
		}),
	}
}
