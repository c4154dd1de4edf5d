package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/toolspan/toolspan/internal/figures"
	"github.com/toolspan/toolspan/internal/mcpspan"
	"github.com/toolspan/toolspan/internal/store"
)

func (a *app) toolsCommand() *cobra.Command {
	var since moment
	var server, method string
	cmd := &cobra.Command{Use: "tools", Short: "Show each tool's calls, failures and latency", Args: cobra.NoArgs}
	cmd.Flags().Var(&since, "since", "only calls since then: 90m, 24h, 7d, or a date or time (default all)")
	cmd.Flags().StringVar(&server, "server", "", "only this server")
	cmd.Flags().StringVar(&method, "method", mcpspan.ToolsCall, "another MCP method, or "+mcpspan.ExecuteTool+" for Claude Code's built-in tools")
	output := formatFlag(cmd)
	cmd.RunE = a.withDatabase(func(ctx context.Context, cmd *cobra.Command, db *database, _ []string) error {
		period, condition := figures.Between(since.in(time.Local, time.Time{}), figures.Forever), "method = "+store.Quote(method)
		if server != "" {
			condition += " AND server = " + store.Quote(server)
		}
		if err := output.print(ctx, cmd, db, figures.PerTool(period, condition)); err != nil {
			return err
		}
		var unnamed store.Rows
		if err := db.reader.Query(ctx, &unnamed, "SELECT 1 FROM "+period.CallStats()+" WHERE "+figures.ToolCalls+" AND tool = '' AND source = 'local' AND "+condition+" LIMIT 1"); err != nil {
			return err
		}
		if len(unnamed.All) > 0 {
			say(cmd, "Some calls have no tool. Current builds of Claude Desktop log no tool names, and hide tool failures.\n"+
				"To see both, run those servers through toolspan wrap.")
		}
		return nil
	})
	return cmd
}
