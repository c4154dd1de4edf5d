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
	cmd.Flags().SetInterspersed(false) // The flags after the server's command are the server's.
	cmd.Flags().StringVar(&name, "name", "",
		"the server's name in reports; use the one in the client's config (default the name it gives itself)")
	flags := newDeliveryFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, command []string) error {
		inherited := wrap.InheritedPipes()
		delivery, err := a.startDelivery(cmd, flags)
		if err != nil {
			return err
		}
		tuneGC(wrapMemoryLimit)
		go releaseWhenIdle(cmd.Context())
		exit := wrap.Run(wrap.Options{
			Command: command, Name: name, Redactor: delivery.redactor, SpoolDir: delivery.spoolDir, Inherited: inherited,
		})
		delivery.finish()
		exit.Mirror() // This ends the process in the way that the server ended.
		return nil
	}
	return cmd
}
