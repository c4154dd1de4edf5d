package cli

import (
	"context"
	"math"
	"time"

	"github.com/spf13/cobra"

	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/query"
	"github.com/toolspan/toolspan/internal/ui/tabular"
)

func toolReport(as format) report[query.ToolStats] {
	return report[query.ToolStats]{
		header: []string{
			"server", "tool", "calls", "failures", "failure_pct",
			"mean_ms", "p50_ms", "p95_ms", "p99_ms", "max_ms", "transcript_p50_ms", "at_least",
		},
		cells: func(t query.ToolStats) []any {
			return []any{
				t.Server, t.Tool, t.Calls, t.Failures, failurePctCell(t.FailureRate, as),
				orNull(t.MeanMs), orNull(t.P50Ms), orNull(t.P95Ms), orNull(t.P99Ms), orNull(t.MaxMs), orNull(t.TranscriptP50Ms), t.AtLeast,
			}
		},
	}
}

// failurePctCell spells out a lower bound for people. In the formats that scripts read, it stays a number.
func failurePctCell(rate query.FailureRate, as format) any {
	if rate.FailurePct == nil {
		return nil
	}
	percent := printedPercent(*rate.FailurePct)
	if rate.AtLeast && as == tableFormat {
		return "at least " + tabular.Text(percent)
	}
	return percent
}

// printedPercent rounds to two decimals, or to more where two would hide a rare failure or success.
func printedPercent(exact float64) float64 {
	for scale := 100.0; ; scale *= 10 {
		if rounded := math.RoundToEven(exact*scale) / scale; rounded == exact || (rounded > 0 && rounded < 100) {
			return rounded
		}
	}
}

func (a *app) toolsCommand() *cobra.Command {
	var since moment
	var server, method string
	cmd := &cobra.Command{Use: "tools", Short: "Show each tool's calls, failures and latency", Args: cobra.NoArgs}
	cmd.Flags().Var(&since, "since", "only calls since then: 90m, 24h, 7d, or a date or time (default all)")
	cmd.Flags().StringVar(&server, "server", "", "only this server")
	cmd.Flags().StringVar(&method, "method", mcpspan.ToolsCall,
		"another MCP method, or "+mcpspan.ExecuteTool+" for agents' built-in tools")
	output := formatFlag(cmd)
	cmd.RunE = a.withDatabase(func(ctx context.Context, cmd *cobra.Command, db *database, _ []string) error {
		filter := query.CallFilter{
			Range:  query.Range{From: since.in(time.Local, time.Time{})},
			Server: query.IfGiven(server),
			Method: query.Is(method),
		}
		return showTools(ctx, cmd, db.questions(), filter, *output)
	})
	return cmd
}

func showTools(ctx context.Context, cmd *cobra.Command, reader *query.Reader, filter query.CallFilter, as format) error {
	tools, err := reader.Tools(ctx, filter, 0)
	if err != nil {
		return err
	}
	if err := toolReport(as).print(cmd, as, tools); err != nil {
		return err
	}
	if len(tools) == 0 {
		say(cmd, "There are no such calls. toolspan doctor says what is arriving.")
		return nil
	}
	unnamed, err := reader.HasUnnamedTools(ctx, filter)
	if err != nil {
		return err
	}
	if unnamed {
		say(cmd, "Some calls have no tool. Current builds of Claude Desktop log no tool names, and hide tool failures.\n"+
			"To see both, run toolspan attach, which puts toolspan wrap in front of those servers.")
	}
	return nil
}
