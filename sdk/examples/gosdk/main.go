// This go-sdk server reports its calls to toolspan. Run it, and point a client at
// http://127.0.0.1:8000/mcp?user_id=sales, or give it -stdio.
package main

import (
	"context"
	"errors"
	"flag"
	"log"
	"net/http"
	"os"
	"os/signal"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolspan/toolspan/sdk"
	"github.com/toolspan/toolspan/sdk/gosdk"
	"github.com/toolspan/toolspan/sdk/otlp"
)

type division struct {
	A float64 `json:"a"`
	B float64 `json:"b"`
}

func divide(_ context.Context, _ *mcp.CallToolRequest, in division) (*mcp.CallToolResult, map[string]float64, error) {
	if in.B == 0 {
		return nil, nil, errors.New("cannot divide by zero")
	}
	return nil, map[string]float64{"quotient": in.A / in.B}, nil
}

func main() {
	if err := run(); err != nil && !errors.Is(err, http.ErrServerClosed) {
		log.Fatal(err)
	}
}

func run() error {
	listen := flag.String("listen", "127.0.0.1:8000", "address")
	stdio := flag.Bool("stdio", false, "serve on standard input and output")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	shutdown, err := otlp.Setup(ctx, "calculator")
	if err != nil {
		return err
	}
	defer shutdown(context.WithoutCancel(ctx)) //nolint:errcheck // the exporter logs its own failures

	server := mcp.NewServer(&mcp.Implementation{Name: "calculator", Version: "1.0.0"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "divide", Description: "Divide a by b."}, divide)
	gosdk.Instrument(server, sdk.UserFromQuery("user_id"), sdk.WithContent())

	if *stdio {
		return server.Run(ctx, &mcp.StdioTransport{})
	}
	sameServer := func(*http.Request) *mcp.Server { return server }
	handler := mcp.NewStreamableHTTPHandler(sameServer, &mcp.StreamableHTTPOptions{Stateless: true})
	web := &http.Server{Addr: *listen, Handler: sdk.Handler(handler), ReadHeaderTimeout: time.Minute}
	context.AfterFunc(ctx, func() { _ = web.Close() })
	return web.ListenAndServe()
}
