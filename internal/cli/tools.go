package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/toolspan/toolspan/internal/figures"
	"github.com/toolspan/toolspan/internal/store"
)

func (a *app) toolsCommand() *cobra.Command {
	var since moment
	var server string
	cmd := &cobra.Command{Use: "tools", Short: "Show each tool's calls, failures and latency", Args: cobra.NoArgs}
	cmd.Flags().Var(&since, "since", "only calls since then: 90m, 24h, 7d, or a date or time (default all)")
	cmd.Flags().StringVar(&server, "server", "", "only this server")
	output := formatFlag(cmd)
	cmd.RunE = a.withDatabase(func(ctx context.Context, cmd *cobra.Command, db *database, _ []string) error {
		condition := "time >= " + store.Time(since.or(time.Unix(0, 0)))
		if server != "" {
			condition += " AND server = " + store.Quote(server)
		}
		if err := output.print(ctx, cmd, db, figures.PerTool(condition)); err != nil {
			return err
		}
		a.noteBacklog(cmd)
		var unnamed store.Rows
		if err := db.reader.Query(ctx, &unnamed, "SELECT 1 FROM calls WHERE "+figures.ToolCalls+" AND tool = '' AND seen_by = ['desktop'] AND "+condition+" LIMIT 1"); err != nil {
			return err
		}
		if len(unnamed.All) > 0 {
			say(cmd, "Rows with no tool come from Claude Desktop's logs, which in current builds name no tool and hide tool failures.\n"+
				"To see both, run those servers through toolspan wrap.")
		}
		return nil
	})
	return cmd
}
