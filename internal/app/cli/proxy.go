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

type proxyFlags struct {
	upstreams, allowHosts  []string
	listen, name, userFrom string
	delivery               *deliveryFlags
}

func (a *app) proxyCommand() *cobra.Command {
	var f proxyFlags
	cmd := &cobra.Command{
		Use:   "proxy --upstream URL --listen ADDR [--name SERVER]",
		Short: "Stand in front of HTTP MCP servers and record their traffic",
		Example: "  toolspan proxy --upstream http://localhost:3001/mcp --listen 3002\n" +
			"  toolspan proxy --upstream crm=http://crm:8000/mcp --upstream docs=http://docs:8000/mcp --listen 3002",
		Args: cobra.NoArgs,
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&f.upstreams, "upstream", nil,
		"the server's `URL`, whose paths stay as they are; or NAME=URL, several times, each served under /NAME")
	flags.Var(address{value: &f.listen}, "listen", "where to listen: HOST:PORT, or a port on loopback")
	flags.StringVar(&f.name, "name", "", "the server's name in reports (default the name it gives itself)")
	flags.StringVar(&f.userFrom, "user-from", "",
		"where a request names its user: query:NAME, header:NAME, or claim:NAME of its bearer token")
	flags.StringArrayVar(&f.allowHosts, "allow-host", nil, "a host `NAME` by which clients reach the proxy; needed to listen beyond loopback")
	_ = cmd.MarkFlagRequired("upstream")
	_ = cmd.MarkFlagRequired("listen")
	f.delivery = newDeliveryFlags(cmd)
	cmd.RunE = interruptible(func(ctx context.Context, cmd *cobra.Command, _ []string) error { return a.runProxy(ctx, cmd, f) })
	return cmd
}

func (a *app) runProxy(ctx context.Context, cmd *cobra.Command, flags proxyFlags) error {
	routes, err := proxy.ParseRoutes(flags.upstreams, flags.name)
	if err != nil {
		return fmt.Errorf("--upstream: %w", err)
	}
	user, err := proxy.ParseUserSource(flags.userFrom)
	if err != nil {
		return fmt.Errorf("--user-from: %w", err)
	}
	host, _, _ := net.SplitHostPort(flags.listen) // A malformed address has no host, and so is not on loopback.
	if !loopback.Is(host) && len(flags.allowHosts) == 0 {
		return errors.New("the proxy adds no authentication, so beyond loopback anyone can reach its upstreams; " +
			"if they check credentials themselves, name this machine with --allow-host")
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", flags.listen)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	defer listener.Close()
	delivery, err := a.startDelivery(cmd, flags.delivery)
	if err != nil {
		return err
	}
	defer delivery.finish()
	server := proxy.New(proxy.Options{
		Routes:     routes,
		User:       user,
		AllowHosts: flags.allowHosts,
		Redactor:   delivery.redactor,
		SpoolDir:   delivery.spoolDir,
		Warn:       func(text string) { say(cmd, "%s", text) },
	})
	defer server.Close()
	for _, route := range routes {
		say(cmd, "Point clients at http://%s%s", listener.Addr(), route.ClientPath())
	}
	go server.CheckResources(ctx, listener.Addr())
	return server.Serve(ctx, listener)
}
