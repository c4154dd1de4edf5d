package sdk_test

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	mcpgoclient "github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	mcpgotypes "github.com/mark3labs/mcp-go/mcp"
	mcpgoserver "github.com/mark3labs/mcp-go/server"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/sdk"
	"github.com/toolspan/toolspan/sdk/gosdk"
	"github.com/toolspan/toolspan/sdk/mcpgo"
)

// The text has 12 bytes, and more as JSON. The binary data has 136 as base64, the URI 9, and the structured content 11.
const (
	sampleText = "p\u00e9ars <\"1\">"
	sampleURI  = "shop://ab"
)

var (
	sampleBinary     = make([]byte, 100)
	sampleStructured = map[string]any{"pears": 7}
)

// goSamples and mcpgoSamples serve the same: a tool and a prompt with a block of each kind, and a resource with both kinds.
func goSamples(b *backend) http.Handler {
	contents := []*mcp.ResourceContents{{URI: sampleURI, Text: sampleText}, {URI: sampleURI, Blob: sampleBinary}}
	blocks := []mcp.Content{
		&mcp.TextContent{Text: sampleText},
		&mcp.ImageContent{Data: sampleBinary, MIMEType: "image/png"},
		&mcp.AudioContent{Data: sampleBinary, MIMEType: "audio/wav"},
		&mcp.ResourceLink{URI: sampleURI, Name: "link"},
		&mcp.EmbeddedResource{Resource: contents[0]},
		&mcp.EmbeddedResource{Resource: contents[1]},
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "lab"}, nil)
	server.AddTool(&mcp.Tool{Name: "all", InputSchema: map[string]any{"type": "object"}},
		func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{Content: blocks, StructuredContent: sampleStructured}, nil
		})
	server.AddPrompt(&mcp.Prompt{Name: "all"}, func(context.Context, *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
		result := &mcp.GetPromptResult{}
		for _, block := range blocks {
			result.Messages = append(result.Messages, &mcp.PromptMessage{Role: "user", Content: block})
		}
		return result, nil
	})
	server.AddResource(&mcp.Resource{URI: sampleURI}, func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
		return &mcp.ReadResourceResult{Contents: contents}, nil
	})
	gosdk.Instrument(server, b.options...)
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: true})
}

func mcpgoSamples(b *backend) http.Handler {
	encoded := base64.StdEncoding.EncodeToString(sampleBinary)
	contents := []mcpgotypes.ResourceContents{
		mcpgotypes.TextResourceContents{URI: sampleURI, Text: sampleText},
		&mcpgotypes.BlobResourceContents{URI: sampleURI, Blob: encoded},
	}
	blocks := []mcpgotypes.Content{
		new(mcpgotypes.NewTextContent(sampleText)),
		mcpgotypes.NewImageContent(encoded, "image/png"),
		mcpgotypes.NewAudioContent(encoded, "audio/wav"),
		mcpgotypes.NewResourceLink(sampleURI, "link", "", ""),
		mcpgotypes.NewEmbeddedResource(contents[0]),
		mcpgotypes.NewEmbeddedResource(contents[1]),
	}
	server := mcpgoserver.NewMCPServer("lab", "1")
	server.AddTool(mcpgotypes.NewTool("all"), func(context.Context, mcpgotypes.CallToolRequest) (*mcpgotypes.CallToolResult, error) {
		return &mcpgotypes.CallToolResult{Content: blocks, StructuredContent: sampleStructured}, nil
	})
	server.AddPrompt(mcpgotypes.NewPrompt("all"), func(context.Context, mcpgotypes.GetPromptRequest) (*mcpgotypes.GetPromptResult, error) {
		result := &mcpgotypes.GetPromptResult{}
		for _, block := range blocks {
			result.Messages = append(result.Messages, mcpgotypes.NewPromptMessage(mcpgotypes.RoleUser, block))
		}
		return result, nil
	})
	server.AddResource(mcpgotypes.NewResource(sampleURI, "both"),
		func(context.Context, mcpgotypes.ReadResourceRequest) ([]mcpgotypes.ResourceContents, error) {
			return contents, nil
		})
	mcpgo.Instrument(server, b.options...)
	return mcpgoserver.NewStreamableHTTPServer(server)
}

var sampleArguments = map[string]string{"q": "pears"}

func askByGoSDK(t *testing.T, b *backend, url string) {
	client := mcp.NewClient(&mcp.Implementation{Name: "agent"}, nil)
	gosdk.Instrument(client, b.options...)
	session, err := client.Connect(t.Context(), &mcp.StreamableClientTransport{Endpoint: url}, nil)
	require.NoError(t, err)
	defer session.Close()
	_, err = session.CallTool(t.Context(), &mcp.CallToolParams{Name: "all", Arguments: sampleArguments})
	require.NoError(t, err)
	for _, arguments := range []map[string]string{sampleArguments, nil} {
		_, err = session.GetPrompt(t.Context(), &mcp.GetPromptParams{Name: "all", Arguments: arguments})
		require.NoError(t, err)
	}
	_, err = session.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: sampleURI})
	require.NoError(t, err)
}

func askByMCPGo(t *testing.T, b *backend, url string) {
	over, err := transport.NewStreamableHTTP(url)
	require.NoError(t, err)
	client := mcpgoclient.NewClient(mcpgo.Transport(over, b.options...))
	require.NoError(t, client.Start(t.Context()))
	defer client.Close()
	handshake := mcpgotypes.InitializeParams{ClientInfo: mcpgotypes.Implementation{Name: "agent", Version: "1"}}
	_, err = client.Initialize(t.Context(), mcpgotypes.InitializeRequest{Params: handshake})
	require.NoError(t, err)
	_, err = client.CallTool(t.Context(), mcpgotypes.CallToolRequest{Params: mcpgotypes.CallToolParams{Name: "all", Arguments: sampleArguments}})
	require.NoError(t, err)
	for _, arguments := range []map[string]string{sampleArguments, nil} {
		_, err = client.GetPrompt(t.Context(), mcpgotypes.GetPromptRequest{Params: mcpgotypes.GetPromptParams{Name: "all", Arguments: arguments}})
		require.NoError(t, err)
	}
	_, err = client.ReadResource(t.Context(), mcpgotypes.ReadResourceRequest{Params: mcpgotypes.ReadResourceParams{URI: sampleURI}})
	require.NoError(t, err)
}

func TestSizesAreTheSameForEachLibraryAndSideWithContentOnOrOff(t *testing.T) {
	const blocks = 12 + 136 + 136 + 9 + 12 + 136
	sizes := []string{mcpspan.RequestBytes, mcpspan.ResponseBytes}
	for content, options := range map[string][]sdk.Option{"off": nil, "on": {sdk.WithContent()}} {
		for server, samples := range map[string]func(*backend) http.Handler{"go-sdk": goSamples, "mcp-go": mcpgoSamples} {
			for client, ask := range map[string]func(*testing.T, *backend, string){"go-sdk": askByGoSDK, "mcp-go": askByMCPGo} {
				t.Run(fmt.Sprintf("%s asks %s with content %s", client, server, content), func(t *testing.T) {
					serverSide, clientSide := newBackend(options...), newBackend(options...)
					web := httptest.NewServer(samples(serverSide))
					defer web.Close()
					ask(t, clientSide, web.URL)
					for _, side := range []*backend{serverSide, clientSide} {
						side.expect(t, "tools/call", sizes, fmt.Sprint("13|", blocks+11))
						side.expect(t, "prompts/get", sizes, fmt.Sprint("13|", blocks), fmt.Sprint("|", blocks))
						side.expect(t, "resources/read", sizes, fmt.Sprint("|", 12+136))
					}
				})
			}
		}
	}
}
