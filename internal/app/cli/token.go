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
	cmd := &cobra.Command{Use: "token", Short: "Manage the credentials with which senders reach a shared toolspan"}
	cmd.AddCommand(a.tokenCreateCommand(), a.tokenListCommand(), a.tokenRevokeCommand())
	return cmd
}

func (a *app) tokenCreateCommand() *cobra.Command {
	var service bool
	var lifetime time.Duration
	cmd := &cobra.Command{Use: "create NAME", Short: "Print a new token; all that is sent with it is NAME's", Args: cobra.ExactArgs(1)}
	cmd.Flags().BoolVar(&service, "service", false, "for a server or a proxy: each span keeps its own user")
	cmd.Flags().Var(age{value: &lifetime}, "expires", "how long it lasts, such as 90d (default until it is revoked)")
	cmd.RunE = a.withDatabase(func(ctx context.Context, cmd *cobra.Command, db *database, args []string) error {
		name := args[0]
		if strings.TrimSpace(name) == "" {
			return errors.New("a token needs a name")
		}
		secret, err := tokens.Create(ctx, db.writer, name, !service, lifetime)
		if err != nil {
			return err
		}
		fmt.Fprintln(cmd.OutOrStdout(), secret)
		say(cmd, "It is not shown again. It can send, and cannot read.")
		return nil
	})
	return cmd
}

func (a *app) tokenListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the tokens", Args: cobra.NoArgs}
	output := formatFlag(cmd)
	cmd.RunE = a.withDatabase(func(ctx context.Context, cmd *cobra.Command, db *database, _ []string) error {
		all, err := tokens.List(ctx, db.writer)
		if err != nil {
			return err
		}
		out, err := tabular.New(output.String(), cmd.OutOrStdout())
		if err != nil {
			return err
		}
		if err := out.Columns([]string{"id", "name", "kind", "state", "created", "expires"}); err != nil {
			return err
		}
		for _, token := range all {
			if err := out.Row(tokenRow(token)); err != nil {
				return err
			}
		}
		return out.Close()
	})
	return cmd
}

func tokenRow(token *tokens.Token) []any {
	kind := "service"
	if token.Personal {
		kind = "personal"
	}
	var expires any // It stays NULL for a token that never expires.
	if token.Expires.Unix() > 0 {
		expires = token.Expires
	}
	return []any{token.ID(), token.Name, kind, token.State(), token.Created, expires}
}

func (a *app) tokenRevokeCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "revoke ID|NAME", Short: "End one token, or all of a name's, within seconds", Args: cobra.ExactArgs(1)}
	cmd.RunE = a.withDatabase(func(ctx context.Context, cmd *cobra.Command, db *database, args []string) error {
		count, err := tokens.Revoke(ctx, db.writer, args[0])
		if err != nil {
			return err
		}
		if count == 0 {
			return errors.New("no token in force has that id or name; see toolspan token list")
		}
		say(cmd, "Revoked %d tokens.", count)
		return nil
	})
	return cmd
}
