package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/query"
	"github.com/toolspan/toolspan/internal/query/figures"
	"github.com/toolspan/toolspan/internal/storage/literal"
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
		period, condition := figures.Between(since.in(time.Local, time.Time{}), figures.Forever), "method = "+literal.String(method)
		if server != "" {
			condition += " AND server = " + literal.String(server)
		}
		if err := output.print(ctx, cmd, db, figures.PerTool(period, condition)); err != nil {
			return err
		}
		found, err := query.Select[struct{ Calls, Unnamed uint64 }](ctx, db.reader, nil, fmt.Sprintf("SELECT %s AS calls, countIf(tool = '' AND source = 'local' AND %s) AS unnamed FROM %s WHERE %s",
			figures.Calls, figures.ToolCalls, period.CallStats(), condition))
		if err != nil {
			return err
		}
		if found[0].Calls == 0 {
			say(cmd, "There are no such calls. toolspan doctor says what is arriving.")
		}
		if found[0].Unnamed > 0 {
			say(cmd, "Some calls have no tool. Current builds of Claude Desktop log no tool names, and hide tool failures.\n"+
				"To see both, run toolspan attach, which puts toolspan wrap in front of those servers.")
		}
		return nil
	})
	return cmd
}
