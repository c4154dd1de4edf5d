package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/toolspan/toolspan/internal/storage/tokens"
	"github.com/toolspan/toolspan/internal/ui/tabular"
)

func (a *app) tokenCommand() *cobra.Command {
	var service bool
	var lifetime time.Duration
	create := &cobra.Command{
		Use: "create NAME", Short: "Print a new token; all that is sent with it is NAME's", Args: cobra.ExactArgs(1),
		RunE: a.withDatabase(func(ctx context.Context, cmd *cobra.Command, db *database, args []string) error {
			if strings.TrimSpace(args[0]) == "" {
				return errors.New("a token needs a name")
			}
			secret, err := tokens.Create(ctx, db.writer, args[0], !service, lifetime)
			if err == nil {
				fmt.Fprintln(cmd.OutOrStdout(), secret)
				say(cmd, "It is not shown again. It can send, and cannot read.")
			}
			return err
		}),
	}
	create.Flags().BoolVar(&service, "service", false, "for a server or a proxy: each span keeps its own user")
	create.Flags().Var(age{&lifetime}, "expires", "how long it lasts, such as 90d (default until it is revoked)")

	list := &cobra.Command{Use: "list", Short: "List the tokens", Args: cobra.NoArgs}
	output := formatFlag(list)
	list.RunE = a.withDatabase(func(ctx context.Context, cmd *cobra.Command, db *database, _ []string) error {
		all, err := tokens.List(ctx, db.writer)
		out, _ := tabular.New(string(*output), cmd.OutOrStdout()) // the flag has checked it
		err = errors.Join(err, out.Columns([]string{"id", "name", "kind", "state", "created", "expires"}))
		for _, t := range all {
			var expires any
			if t.Expires.Unix() > 0 {
				expires = t.Expires
			}
			err = errors.Join(err, out.Row([]any{t.ID(), t.Name, map[bool]string{true: "personal", false: "service"}[t.Personal], t.State(), t.Created, expires}))
		}
		return errors.Join(err, out.Close())
	})

	cmd := &cobra.Command{Use: "token", Short: "Manage the credentials with which senders reach a shared toolspan"}
	cmd.AddCommand(create, list, &cobra.Command{
		Use: "revoke ID|NAME", Short: "End one token, or all of a name's, within seconds", Args: cobra.ExactArgs(1),
		RunE: a.withDatabase(func(ctx context.Context, cmd *cobra.Command, db *database, args []string) error {
			count, err := tokens.Revoke(ctx, db.writer, args[0])
			if err == nil && count == 0 {
				return errors.New("no token in force has that id or name; see toolspan token list")
			}
			if err == nil {
				say(cmd, "Revoked %d tokens.", count)
			}
			return err
		}),
	})
	return cmd
}
