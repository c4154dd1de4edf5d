package gosdk

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/sdk/internal/observe"
)

// codeRejected is go-sdk's own mark on a request that its transport could not deliver.
const codeRejected = -32005

// conclude gives a call its outcome.
func conclude(ctx context.Context, call *observe.Call, result mcp.Result, err error, sends bool) {
	// A handler's result is never delivered if the caller has cancelled meanwhile.
	if err == nil && (sends || ctx.Err() == nil) {
		call.Succeed(result, summarise(result))
		return
	}
	if call.Cancelled(ctx, err) {
		return
	}
	wire, hasCode := errors.AsType[*jsonrpc.Error](err)
	switch {
	case !sends && hasCode:
		call.Refuse(wire.Code, err.Error())
	case !sends: // The caller gets any other error of a handler with the code 0.
		call.Refuse(0, err.Error())
	case hasCode && wire.Code != codeRejected:
		call.Refuse(wire.Code, wire.Message)
	case errors.Is(err, mcp.ErrConnectionClosed):
		call.Fail(mcpspan.Disconnected, err.Error())
	default:
		call.Fail(mcpspan.Error, err.Error())
	}
}

func summarise(result mcp.Result) (summary observe.Summary) {
	if isNil(result) {
		return summary
	}
	if asking, ok := result.(interface{ NeedsInput() bool }); ok {
		summary.NeedsInput = asking.NeedsInput()
	}
	switch r := result.(type) {
	case *mcp.CallToolResult:
		structured, _ := r.StructuredContent.(json.RawMessage)
		summary.IsError = r.IsError
		summary.Bytes = len(structured)
		for _, block := range r.Content {
			switch b := block.(type) {
			case *mcp.TextContent:
				summary.AddText(b.Text)
			case *mcp.ImageContent:
				summary.Bytes += len(b.Data)
			case *mcp.AudioContent:
				summary.Bytes += len(b.Data)
			case *mcp.EmbeddedResource:
				summary.Bytes += size(b.Resource)
			}
		}
	case *mcp.ReadResourceResult:
		for _, contents := range r.Contents {
			summary.Bytes += size(contents)
		}
	}
	return summary
}

func size(contents *mcp.ResourceContents) int {
	if contents == nil {
		return 0
	}
	return len(contents.Text) + len(contents.Blob)
}
