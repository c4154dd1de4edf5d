package cli

import (
	"context"
	"errors"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/toolspan/toolspan/internal/query"
	"github.com/toolspan/toolspan/internal/storage/connection"
	"github.com/toolspan/toolspan/internal/ui/tabular"
)

// format is the --format flag.
type format string

func (f *format) Type() string   { return "FORMAT" }
func (f *format) String() string { return string(*f) }

func (f *format) Set(name string) error {
	_, err := tabular.New(name, io.Discard)
	*f = format(name)
	return err
}

func formatFlag(cmd *cobra.Command) *format {
	f := format("table")
	cmd.Flags().Var(&f, "format", "table, json or csv")
	_ = cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(tabular.Formats, cobra.ShellCompDirectiveNoFileComp))
	return &f
}

// print runs a query and writes its result to standard output.
func (f *format) print(ctx context.Context, cmd *cobra.Command, db *database, query string) error {
	return f.printWith(ctx, cmd, db.reader.Query, query)
}

func (f *format) printWith(ctx context.Context, cmd *cobra.Command, run func(context.Context, connection.Table, string) error, query string) error {
	out, err := tabular.New(string(*f), cmd.OutOrStdout())
	if err != nil {
		return err
	}
	if err := run(ctx, out, query); err != nil {
		return err
	}
	return out.Close()
}

func (a *app) sqlCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "sql QUERY",
		Short:   "Run read-only SQL on the views",
		Long:    "Run one read-only ClickHouse statement. A QUERY of - is read from standard input. docs/views.md describes the views.",
		Example: `  toolspan sql "SELECT time, server, tool, error_message FROM calls WHERE outcome = 'tool_error'"`,
		Args:    cobra.ExactArgs(1),
	}
	output := formatFlag(cmd)
	cmd.RunE = a.withDatabase(func(ctx context.Context, cmd *cobra.Command, db *database, args []string) error {
		text := args[0]
		if text == "-" {
			input, err := io.ReadAll(cmd.InOrStdin())
			if err != nil {
				return err
			}
			text = strings.TrimPrefix(string(input), "\uFEFF")
		}
		if strings.TrimSpace(text) == "" {
			return errors.New("the query is empty")
		}
		return output.printWith(ctx, cmd, func(ctx context.Context, into connection.Table, text string) error {
			return query.Explore(ctx, db.reader, into, text)
		}, text)
	})
	return cmd
}
