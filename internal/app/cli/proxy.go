package cli

import (
	"context"
	"errors"
	"fmt"
	"net"

	"github.com/spf13/cobra"

	"github.com/toolspan/toolspan/internal/base/loopback"
	"github.com/toolspan/toolspan/internal/source/proxy"
)

func (a *app) proxyCommand() *cobra.Command {
	var upstreams []string
	var listen, name, userFrom string
	var options proxy.Options
	cmd := &cobra.Command{
		Use:   "proxy --upstream URL --listen ADDR [--name SERVER]",
		Short: "Stand in front of HTTP MCP servers and record their traffic",
		Example: "  toolspan proxy --upstream http://localhost:3001/mcp --listen 3002\n" +
			"  toolspan proxy --upstream crm=http://crm:8000/mcp --upstream docs=http://docs:8000/mcp --listen 3002",
		Args: cobra.NoArgs,
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&upstreams, "upstream", nil, "the server's `URL`, whose paths stay as they are; or NAME=URL, several times, each served under /NAME")
	flags.Var(address{&listen}, "listen", "where to listen: HOST:PORT, or a port on loopback")
	flags.StringVar(&name, "name", "", "the server's name in reports (default the name it gives itself)")
	flags.StringVar(&userFrom, "user-from", "", "where a request names its user: query:NAME, header:NAME, or claim:NAME of its bearer token")
	flags.StringArrayVar(&options.AllowHosts, "allow-host", nil, "a host `NAME` by which clients reach the proxy; needed to listen beyond loopback")
	_ = cmd.MarkFlagRequired("upstream")
	_ = cmd.MarkFlagRequired("listen")
	deliveryFlags := newDeliveryFlags(cmd)
	cmd.RunE = interruptible(func(ctx context.Context, cmd *cobra.Command, _ []string) (err error) {
		if options.Routes, err = proxy.ParseRoutes(upstreams, name); err != nil {
			return fmt.Errorf("--upstream: %w", err)
		}
		if options.User, err = proxy.ParseUserSource(userFrom); err != nil {
			return fmt.Errorf("--user-from: %w", err)
		}
		if host, _, _ := net.SplitHostPort(listen); !loopback.Is(host) && len(options.AllowHosts) == 0 {
			return errors.New("the proxy adds no authentication, so beyond loopback anyone can reach its upstreams; " +
				"if they check credentials themselves, name this machine with --allow-host")
		}
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", listen)
		if err != nil {
			return fmt.Errorf("%w; choose another address with --listen", err)
		}
		defer listener.Close()
		delivery, err := a.startDelivery(cmd, deliveryFlags)
		if err != nil {
			return err
		}
		defer delivery.finish()
		options.Redactor, options.SpoolDir = delivery.redactor, delivery.dir
		p := proxy.New(options)
		defer p.Close()
		for _, route := range options.Routes {
			say(cmd, "Point clients at http://%s%s%s", listener.Addr(), route.Prefix, route.Upstream.EscapedPath())
		}
		return p.Serve(ctx, listener)
	})
	return cmd
}
