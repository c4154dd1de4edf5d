// This mcp-go server, on standard input and output, reports its calls to toolspan.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/toolspan/toolspan/sdk/mcpgo"
	"github.com/toolspan/toolspan/sdk/otlp"
)

func divide(_ context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	a := request.GetFloat("a", 0)
	b := request.GetFloat("b", 0)
	if b == 0 {
		return mcp.NewToolResultError("cannot divide by zero"), nil
	}
	return mcp.NewToolResultText(fmt.Sprint(a / b)), nil
}

func main() {
	shutdown, err := otlp.Setup(context.Background(), "calculator")
	if err != nil {
		log.Fatal(err)
	}
	defer shutdown(context.Background()) //nolint:errcheck // the exporter logs its own failures

	s := server.NewMCPServer("calculator", "1.0.0")
	s.AddTool(mcp.NewTool("divide", mcp.WithDescription("Divide a by b."), mcp.WithNumber("a"), mcp.WithNumber("b")), divide)
	mcpgo.Instrument(s)

	if err := server.ServeStdio(s); err != nil {
		log.Print(err)
	}
}
