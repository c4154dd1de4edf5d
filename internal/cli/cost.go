package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/toolspan/toolspan/internal/figures"
	"github.com/toolspan/toolspan/internal/price"
	"github.com/toolspan/toolspan/internal/store"
	"github.com/toolspan/toolspan/internal/tabular"
)

func (a *app) costCommand() *cobra.Command {
	var since, until moment
	var by []string
	var zone string
	cmd := &cobra.Command{Use: "cost", Short: "Show tokens and cost by day, session, project, model, agent or user", Args: cobra.NoArgs}
	cmd.Flags().StringSliceVar(&by, "by", []string{"day"}, "day, month, session, project, model, agent or user, or several")
	cmd.Flags().Var(&since, "since", "only from then on: 7d, or a date or time (default all)")
	cmd.Flags().Var(&until, "until", "only before then")
	cmd.Flags().StringVar(&zone, "timezone", "", "the zone of days, such as Europe/Oslo (default this machine's)")
	output := formatFlag(cmd)
	cmd.RunE = a.withDatabase(func(ctx context.Context, cmd *cobra.Command, db *database, _ []string) error {
		location := time.Local
		if zone != "" {
			var err error
			if location, err = time.LoadLocation(zone); err != nil {
				return fmt.Errorf("--timezone: %w", err)
			}
		}
		day := figures.LocalDay("m.time", location)
		keys := map[string]string{"day": "toString(" + day + ")", "month": "formatDateTime(" + day + ", '%Y-%m')"}
		for _, column := range []string{"session", "project", "model", "agent", "user"} {
			keys[column] = "m." + column
		}
		var columns []string
		order := "cost_usd DESC"
		for _, name := range by {
			if keys[name] == "" {
				return fmt.Errorf("--by must be among %s", strings.Join(slices.Sorted(maps.Keys(keys)), ", "))
			}
			if columns = append(columns, keys[name]+" AS "+name); name == "day" || name == "month" {
				order = name + ", " + order
			}
		}
		if len(by) == 0 {
			return errors.New("--by needs a value")
		}
		from := fmt.Sprintf("FROM model_calls AS m WHERE m.time >= %s AND m.time < %s", store.Time(since.in(location, time.Time{})), store.Time(until.in(location, figures.Forever)))
		out, _ := tabular.New(string(*output), cmd.OutOrStdout()) // the flag has checked it
		report := &costReport{Writer: out}
		query := fmt.Sprintf("SELECT %s, %s, groupUniqArrayIf(20)(m.model, m.cost_usd IS NULL) %s GROUP BY %s ORDER BY %s, %[4]s",
			strings.Join(columns, ", "), figures.Spend, from, strings.Join(by, ", "), order)
		if err := errors.Join(db.reader.Query(ctx, report, query), out.Close()); err != nil {
			return err
		}
		say(cmd, "\nTotal $%.2f, and $%.2f saved by running on models cheaper than Sonnet.\n"+
			"Costs are API-equivalent, not a bill. From transcripts they are a lower bound, since some side calls write no usage.", report.cost, report.saving)
		if len(report.unpriced) > 0 {
			slices.Sort(report.unpriced)
			say(cmd, "Not in the total, for lack of a price: %q. Add prices with toolspan prices apply.", slices.Compact(report.unpriced))
		}
		return nil
	})
	return cmd
}

// costReport adds up the rows that pass through it, and keeps back their last column, the models with no price.
type costReport struct {
	tabular.Writer
	names        []string
	cost, saving float64
	unpriced     []string
}

func (r *costReport) Columns(names []string) error {
	r.names = names
	return r.Writer.Columns(names[:len(names)-1])
}

func (r *costReport) Row(values []any) error {
	cost, _ := values[slices.Index(r.names, "cost_usd")].(float64)
	saving, _ := values[slices.Index(r.names, "saving_usd")].(float64)
	unpriced, _ := values[len(values)-1].([]string)
	r.cost, r.saving, r.unpriced = r.cost+cost, r.saving+saving, append(r.unpriced, unpriced...)
	return r.Writer.Row(values[:len(values)-1])
}

func (a *app) pricesCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "prices", Short: "Show or correct the prices, in US dollars per million tokens", Args: cobra.NoArgs}
	output := formatFlag(cmd)
	cmd.RunE = a.withDatabase(func(ctx context.Context, cmd *cobra.Command, db *database, _ []string) error {
		return output.print(ctx, cmd, db, "SELECT model, toString(toDate(nullIf(since, 0))) AS from_day, over, input, write_5m, write_1h, read, output, fast, custom FROM prices ORDER BY place")
	})
	cmd.AddCommand(&cobra.Command{
		Use: "template", Short: "Print the built-in price file, to start your own from", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := cmd.OutOrStdout().Write(price.BuiltIn)
			return err
		},
	}, &cobra.Command{
		Use: "apply FILE", Short: "Put your own price file over the built-in one, for all stored history too", Args: cobra.ExactArgs(1),
		RunE: a.withDatabase(func(ctx context.Context, _ *cobra.Command, db *database, args []string) error {
			file, err := os.ReadFile(args[0])
			if err != nil {
				return err
			}
			if _, err := price.Parse(file); err != nil {
				return fmt.Errorf("%s: %w", args[0], err)
			}
			return db.writer.SetPrices(ctx, file)
		}),
	}, &cobra.Command{
		Use: "reset", Short: "Go back to the built-in prices", Args: cobra.NoArgs,
		RunE: a.withDatabase(func(ctx context.Context, _ *cobra.Command, db *database, _ []string) error {
			return db.writer.SetPrices(ctx, nil)
		}),
	})
	return cmd
}
