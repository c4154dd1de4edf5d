package demo

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"os/exec"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	"go.opentelemetry.io/otel/sdk/trace"
	"golang.org/x/sync/errgroup"

	"github.com/toolspan/toolspan/internal/base/clock"
	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/process/redact"
	"github.com/toolspan/toolspan/internal/source/proxy"
	"github.com/toolspan/toolspan/sdk"
	"github.com/toolspan/toolspan/sdk/gosdk"
)

// These are the mean pauses between the calls of one client.
const (
	stdioPause = 3 * time.Second
	httpPause  = 8 * time.Second
)

// httpServers are the sample servers that are reached through the proxy.
var httpServers = []string{ticketsServer, warehouseServer}

// playStdio starts two servers through wrap: one that fails, and one that it calls until ctx ends.
func (s Stage) playStdio(ctx context.Context) error {
	_ = s.wrapped(ctx, brokenServer).Run() // It is meant to fail.
	session, err := connect(ctx, "claude-ai", &mcp.CommandTransport{Command: s.wrapped(ctx, filesServer)})
	if err != nil {
		return err
	}
	keepCalling(ctx, session, filesServer, stdioPause)
	return nil
}

func (s Stage) wrapped(ctx context.Context, server string) *exec.Cmd {
	wrap := []string{"wrap", "--data-dir", string(s.DataDir), "--name", server}
	return exec.CommandContext(ctx, s.Program, append(wrap, "--", s.Program, ServerCommand, server)...)
}

// playHTTP starts instrumented servers behind the proxy, and a client for each caller. They all run until ctx ends.
func (s Stage) playHTTP(ctx context.Context, group *errgroup.Group) error {
	servers, upstream, err := s.startServers(ctx, group)
	if err != nil {
		return err
	}
	front, err := s.startProxy(ctx, group, upstream)
	if err != nil {
		return err
	}
	for i, caller := range callers {
		server := httpServers[i%len(httpServers)]
		endpoint := fmt.Sprintf("%s/%s?user_id=%s", front, server, caller.user)
		session, err := connect(ctx, caller.client, &mcp.StreamableClientTransport{Endpoint: endpoint})
		if err != nil {
			return err
		}
		switch caller.user {
		case "support": // They use the warehouse, and show a call that is still running and one that has failed.
			go call(ctx, session, runQueryTool, slowQuery)
			go call(ctx, session, runQueryTool, badQuery)
		case "research": // They use the tickets, and show a repeated call and then drift.
			for range 3 {
				call(ctx, session, searchTool, searchTool.query)
			}
			changeDefinitions(servers[ticketsServer])
			_, _ = session.ListTools(ctx, nil) // Drift is seen only when a client lists the tools again.
		}
		go keepCalling(ctx, session, server, httpPause)
	}
	return nil
}

// startServers serves each of httpServers under its name. It returns them by name, and their common URL.
func (s Stage) startServers(ctx context.Context, group *errgroup.Group) (map[string]*mcp.Server, string, error) {
	exporter, err := otlptracehttp.New(ctx, otlptracehttp.WithEndpointURL("http://"+s.OTLPHTTP+"/v1/traces"))
	if err != nil {
		return nil, "", err
	}
	provider := trace.NewTracerProvider(
		trace.WithBatcher(exporter, trace.WithBatchTimeout(200*time.Millisecond)),
		trace.WithResource(resource.NewSchemaless(attribute.String(mcpspan.Service, "demo-servers"))),
	)
	servers := map[string]*mcp.Server{}
	mux := http.NewServeMux()
	for _, name := range httpServers {
		server := newServer(name)
		gosdk.Instrument(server, sdk.WithTracerProvider(provider))
		mux.Handle("/"+name, mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
		servers[name] = server
	}
	httpServer := &http.Server{Handler: mux, ReadHeaderTimeout: time.Minute}
	url, err := serveOnLoopback(ctx, group, httpServer.Serve)
	if err != nil {
		return nil, "", err
	}
	return servers, url, nil
}

// startProxy puts the recording proxy in front of the servers at upstream, and returns its URL.
func (s Stage) startProxy(ctx context.Context, group *errgroup.Group, upstream string) (string, error) {
	var upstreams []string
	for _, name := range httpServers {
		upstreams = append(upstreams, name+"="+upstream+"/"+name)
	}
	routes, err := proxy.ParseRoutes(upstreams, "")
	if err != nil {
		return "", err
	}
	user, err := proxy.ParseUserSource("query:user_id")
	if err != nil {
		return "", err
	}
	recording := proxy.New(proxy.Options{Routes: routes, User: user, Redactor: redact.Default(), SpoolDir: s.DataDir.Inbox()})
	return serveOnLoopback(ctx, group, func(listener net.Listener) error { return recording.Serve(ctx, listener) })
}

// serveOnLoopback runs serve in the group, on a free port, until ctx ends. It returns the port's URL.
func serveOnLoopback(ctx context.Context, group *errgroup.Group, serve func(net.Listener) error) (string, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	group.Go(func() error { return serve(listener) })
	return "http://" + listener.Addr().String(), nil
}

// connect starts a session and lists the tools, as a real client does.
func connect(ctx context.Context, clientName string, transport mcp.Transport) (*mcp.ClientSession, error) {
	client := mcp.NewClient(&mcp.Implementation{Name: clientName, Version: "2.1.0"}, nil)
	session, err := client.Connect(ctx, transport, &mcp.ClientSessionOptions{ProtocolVersion: "2025-11-25"})
	if err != nil {
		return nil, err
	}
	if _, err := session.ListTools(ctx, nil); err != nil {
		_ = session.Close()
		return nil, err
	}
	return session, nil
}

// call ignores how the call ends, since failures are part of what the demo shows.
func call(ctx context.Context, session *mcp.ClientSession, t tool, query string) {
	_, _ = session.CallTool(ctx, &mcp.CallToolParams{Name: t.name, Arguments: arguments{Query: query}})
}

// keepCalling calls a server's tools until ctx ends, and then closes the session.
func keepCalling(ctx context.Context, session *mcp.ClientSession, server string, meanPause time.Duration) {
	defer session.Close()
	for ctx.Err() == nil {
		picked := pickTool(server)
		call(ctx, session, picked, picked.query)
		clock.Pause(ctx, rand.N(2*meanPause)) //nolint:gosec // A pause needs no secrecy.
	}
}
