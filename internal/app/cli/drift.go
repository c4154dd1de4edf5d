package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/toolspan/toolspan/internal/base/terminal"
	"github.com/toolspan/toolspan/internal/process/redact"
	"github.com/toolspan/toolspan/internal/query"
	"github.com/toolspan/toolspan/internal/query/figures"
	"github.com/toolspan/toolspan/internal/source/emit"
	"github.com/toolspan/toolspan/internal/storage/definitions"
	"github.com/toolspan/toolspan/internal/storage/literal"
)

const listChanges = "SELECT id, toDateTime(time) AS time, server, kind, name, change, severity, accepted, reasons FROM definition_changes AS d WHERE %s ORDER BY d.time, server, name"

// driftFoundExit tells a script that check found changes, as opposed to failing.
const driftFoundExit = 2

func (a *app) driftCommand() *cobra.Command {
	var server string
	cmd := &cobra.Command{Use: "drift", Short: "See how tools, prompts and resources have changed"}
	cmd.PersistentFlags().StringVar(&server, "server", "", "only this server")
	// where selects changes by id or by name, or all if none is given.
	where := func(names []string) string {
		condition := "true"
		if server != "" {
			condition = "server = " + literal.String(server)
		}
		if list := literal.Strings(names); len(names) > 0 {
			condition += fmt.Sprintf(" AND (id IN %s OR name IN %[1]s OR server IN %[1]s)", list)
		}
		return condition
	}

	list := &cobra.Command{Use: "list [ID|NAME...]", Short: "List the changes"}
	listFormat := formatFlag(list)
	list.RunE = a.withDatabase(func(ctx context.Context, cmd *cobra.Command, db *database, names []string) error {
		return listFormat.print(ctx, cmd, db, fmt.Sprintf(listChanges, where(names)))
	})

	check := &cobra.Command{Use: "check", Short: "Exit with status 2 if a breaking or suspicious change has not been accepted", Args: cobra.NoArgs}
	checkFormat := formatFlag(check)
	check.RunE = a.withDatabase(func(ctx context.Context, cmd *cobra.Command, db *database, _ []string) error {
		text := fmt.Sprintf(listChanges, where(nil)+" AND "+figures.Unaccepted)
		var found query.Rows
		if err := db.reader.Query(ctx, &found, text); err != nil || len(found.All) == 0 && *checkFormat == "table" {
			return err
		}
		if err := checkFormat.print(ctx, cmd, db, text); err != nil || len(found.All) == 0 {
			return err
		}
		say(cmd, "See them with toolspan drift diff, and accept them with toolspan drift accept ID.")
		return exitCode(driftFoundExit)
	})

	var all bool
	accept := &cobra.Command{Use: "accept ID|NAME... | --all", Short: "Mark changes as seen and intended"}
	accept.Flags().BoolVar(&all, "all", false, "accept every change")
	accept.RunE = a.withDatabase(func(ctx context.Context, cmd *cobra.Command, db *database, names []string) error {
		if len(names) == 0 && server == "" && !all {
			return errors.New("name the changes by id, tool or server, or say --all")
		}
		ids, err := query.UnacceptedIDs(ctx, db.reader, where(names))
		if err != nil {
			return err
		}
		count := len(ids)
		err = definitions.Accept(ctx, db.writer, ids, emit.LocalUser(redact.Default()))
		if err == nil && count == 0 && len(names) > 0 {
			return errors.New("no unaccepted change has that id or name; see toolspan drift list")
		}
		if err == nil {
			say(cmd, "Accepted %d changes.", count)
		}
		return err
	})

	diff := &cobra.Command{Use: "diff [ID|NAME...]", Short: "Show changes field by field, and who has called the tool since (default the unaccepted ones)"}
	diff.RunE = a.withDatabase(func(ctx context.Context, cmd *cobra.Command, db *database, names []string) error {
		if len(names) == 0 {
			return showDiffs(ctx, cmd, db, where(nil)+" AND NOT accepted")
		}
		return showDiffs(ctx, cmd, db, where(names))
	})

	var unused bool
	current := &cobra.Command{Use: "definitions", Short: "List the current definitions, with their bytes in a model's context and their calls", Args: cobra.NoArgs}
	current.Flags().BoolVar(&unused, "unused", false, "only tools that were never called")
	definitionsFormat := formatFlag(current)
	current.RunE = a.withDatabase(func(ctx context.Context, cmd *cobra.Command, db *database, _ []string) error {
		query := figures.Definitions(figures.Between(time.Time{}, figures.Forever), where(nil))
		if unused {
			query = "SELECT * FROM (" + query + ") WHERE calls = 0 ORDER BY server, bytes DESC, name"
		}
		return definitionsFormat.print(ctx, cmd, db, query)
	})
	cmd.AddCommand(list, diff, accept, check, current)
	return cmd
}

func showDiffs(ctx context.Context, cmd *cobra.Command, db *database, condition string) error {
	var changes, callers query.Rows
	err := errors.Join(db.reader.Query(ctx, &changes, "SELECT * FROM definition_changes WHERE "+condition+" ORDER BY time, server, name"),
		db.reader.Query(ctx, &callers, figures.CallersSince(condition)))
	if err != nil {
		return err
	}
	if len(changes.All) == 0 {
		say(cmd, "No such changes.")
	}
	line := func(format string, args ...any) {
		fmt.Fprintln(cmd.OutOrStdout(), terminal.Escape(fmt.Sprintf(format, args...)))
	}
	for _, c := range changes.All {
		line("%s  %s: %s %s was %s on %s (%s)", c["id"], c["server"], c["kind"], c["name"], c["change"], c["time"].(time.Time).Local().Format(time.DateTime), c["severity"])
		if c["reasons"] != "" {
			line("Why: %s", c["reasons"])
		}
		fmt.Fprintln(cmd.OutOrStdout(), terminal.Paragraph(c["diff"].(string)))
		for _, caller := range callers.All {
			if caller["id"] == c["id"] {
				line("Called since by %s with %s: %d calls", cmp.Or(caller["user"].(string), "an unnamed user"), cmp.Or(caller["client"].(string), "an unnamed client"), caller["calls"])
			}
		}
		line("")
	}
	return nil
}
