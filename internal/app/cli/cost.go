package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/toolspan/toolspan/internal/query/figures"
	"github.com/toolspan/toolspan/internal/storage/literal"
	"github.com/toolspan/toolspan/internal/ui/tabular"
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
		from := fmt.Sprintf("FROM model_calls AS m WHERE m.time >= %s AND m.time < %s", literal.Time(since.in(location, time.Time{})), literal.Time(until.in(location, figures.Forever)))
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
