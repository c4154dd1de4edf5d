package demo

import (
	"context"
	"errors"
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
	"github.com/toolspan/toolspan/internal/base/datadir"
	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/process/redact"
	"github.com/toolspan/toolspan/internal/source/proxy"
	"github.com/toolspan/toolspan/sdk"
	"github.com/toolspan/toolspan/sdk/gosdk"
)

// ServerCommand is the hidden command that runs ServeStdio.
const ServerCommand = "demo-server"

// Stage is the running toolspan that the demo plays to.
type Stage struct {
	Program            string
	DataDir            datadir.Dir
	OTLPHTTP, Activity string
}

// callers are teams, and the clients that they use.
var callers = [][2]string{{"sales", "claude-ai"}, {"support", "claude-ai"}, {"finance", "cursor"}, {"platform", "claude-code"}, {"research", "vscode"}}

// Play sends the sample history, and then makes calls until ctx ends.
func (s Stage) Play(ctx context.Context) error {
	group, playing := errgroup.WithContext(ctx)
	group.Go(func() error { return errors.Join(s.sendHistory(playing), s.publish(playing)) })
	group.Go(func() error { return s.playHTTP(playing, group) })
	group.Go(func() error {
		_ = s.wrapped(playing, "calendar").Run() // it is meant to fail
		session, err := connect(playing, "claude-ai", &mcp.CommandTransport{Command: s.wrapped(playing, "files")})
		if err == nil {
			keepCalling(playing, session, "files", 3*time.Second)
		}
		return err
	})
	if err := group.Wait(); ctx.Err() == nil {
		return err
	}
	return nil
}

func (s Stage) wrapped(ctx context.Context, server string) *exec.Cmd {
	return exec.CommandContext(ctx, s.Program, "wrap", "--data-dir", string(s.DataDir), "--name", server, "--", s.Program, ServerCommand, server)
}

func connect(ctx context.Context, client string, over mcp.Transport) (*mcp.ClientSession, error) {
	session, err := mcp.NewClient(&mcp.Implementation{Name: client, Version: "2.1.0"}, nil).Connect(ctx, over, &mcp.ClientSessionOptions{ProtocolVersion: "2025-11-25"})
	if err == nil {
		_, err = session.ListTools(ctx, nil)
	}
	return session, err
}

func call(ctx context.Context, session *mcp.ClientSession, name, question string) {
	_, _ = session.CallTool(ctx, &mcp.CallToolParams{Name: name, Arguments: query{question}}) // failures are part of the show
}

func keepCalling(ctx context.Context, session *mcp.ClientSession, server string, every time.Duration) {
	defer session.Close()
	for ctx.Err() == nil {
		t := pick(server)
		call(ctx, session, t.name, t.question)
		clock.Pause(ctx, rand.N(2*every)) //nolint:gosec // a pause
	}
}

func listen(ctx context.Context, group *errgroup.Group, serve func(net.Listener) error) (string, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	group.Go(func() error { return serve(listener) })
	return "http://" + listener.Addr().String(), nil
}

// playHTTP runs two instrumented servers behind the proxy.
func (s Stage) playHTTP(ctx context.Context, group *errgroup.Group) error {
	exporter, err := otlptracehttp.New(ctx, otlptracehttp.WithEndpointURL("http://"+s.OTLPHTTP+"/v1/traces"))
	if err != nil {
		return err
	}
	provider := trace.NewTracerProvider(trace.WithBatcher(exporter, trace.WithBatchTimeout(200*time.Millisecond)), trace.WithResource(resource.NewSchemaless(attribute.String(mcpspan.Service, "demo-servers"))))
	servers, mux := map[string]*mcp.Server{"tickets": newServer("tickets"), "warehouse": newServer("warehouse")}, http.NewServeMux()
	for name, server := range servers {
		gosdk.Instrument(server, sdk.WithTracerProvider(provider))
		mux.Handle("/"+name, mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
	}
	upstream, err := listen(ctx, group, (&http.Server{Handler: mux, ReadHeaderTimeout: time.Minute}).Serve)
	if err != nil {
		return err
	}
	routes, _ := proxy.ParseRoutes([]string{"tickets=" + upstream + "/tickets", "warehouse=" + upstream + "/warehouse"}, "")
	user, _ := proxy.ParseUserSource("query:user_id")
	p := proxy.New(proxy.Options{Routes: routes, User: user, Redactor: redact.Default(), SpoolDir: s.DataDir.Inbox()})
	front, err := listen(ctx, group, func(listener net.Listener) error { return p.Serve(ctx, listener) })
	if err != nil {
		return err
	}
	for i, caller := range callers {
		server := []string{"tickets", "warehouse"}[i%2]
		session, err := connect(ctx, caller[1], &mcp.StreamableClientTransport{Endpoint: fmt.Sprintf("%s/%s?user_id=%s", front, server, caller[0])})
		if err != nil {
			return err
		}
		switch i {
		case 1:
			go call(ctx, session, "run_query", slowQuery)
			go call(ctx, session, "run_query", badQuery)
		case len(callers) - 1:
			for range 3 {
				call(ctx, session, "search", "printer offline")
			}
			poison(servers["tickets"])
			_, _ = session.ListTools(ctx, nil)
		}
		go keepCalling(ctx, session, server, 8*time.Second)
	}
	return nil
}
