package cli

import (
	"github.com/spf13/cobra"

	"github.com/toolspan/toolspan/internal/source/wrap"
)

func (a *app) wrapCommand() *cobra.Command {
	var name string
	cmd := &cobra.Command{
		Use:     "wrap [--name SERVER] -- COMMAND...",
		Short:   "Run a stdio MCP server and record its traffic",
		Example: "  toolspan wrap --name everything -- npx -y @modelcontextprotocol/server-everything",
		Args:    cobra.MinimumNArgs(1),
	}
	cmd.Flags().SetInterspersed(false)
	cmd.Flags().StringVar(&name, "name", "", "the server's name in reports; use the one in the client's config (default the name it gives itself)")
	flags := newDeliveryFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, command []string) error {
		delivery, err := a.startDelivery(cmd, flags)
		if err != nil {
			return err
		}
		tuneGC(128 << 20)
		go releaseWhenIdle(cmd.Context())
		exit := wrap.Run(wrap.Options{Command: command, Name: name, Redactor: delivery.redactor, SpoolDir: delivery.dir})
		delivery.finish()
		exit.Mirror()
		return nil
	}
	return cmd
}
