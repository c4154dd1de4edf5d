package cli

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/toolspan/toolspan/internal/query"
)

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
		text, err := typedQuery(args[0], cmd.InOrStdin())
		if err != nil {
			return err
		}
		return output.stream(cmd, func(out query.Table) error { return db.questions().Explore(ctx, text, out) })
	})
	return cmd
}

// withQueryLast moves a query that begins with a comment behind a --, since it would be taken for a flag.
func withQueryLast(root *cobra.Command, args []string) []string {
	at := slices.IndexFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "--") && strings.Contains(arg, "\n") })
	if at < 0 || slices.Contains(args, "--") {
		return args
	}
	moved := slices.Concat(args[:at], args[at+1:], []string{"--", args[at]})
	if cmd, _, err := root.Find(moved); err != nil || cmd.Name() != "sql" {
		return args
	}
	return moved
}

// typedQuery returns the argument, or for - the input, without the byte order mark that an editor may have put before it.
func typedQuery(argument string, input io.Reader) (string, error) {
	text := argument
	if argument == "-" {
		typed, err := io.ReadAll(input)
		if err != nil {
			return "", err
		}
		text = strings.TrimPrefix(string(typed), "\uFEFF")
	}
	if strings.TrimSpace(text) == "" {
		return "", errors.New("the query is empty")
	}
	return text, nil
}
