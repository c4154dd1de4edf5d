package e2e

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolspan/toolspan/internal/base/testkit"
)

const resourceMetadata = "/.well-known/oauth-protected-resource"

// protectedServer is one of the servers of peers/protected.js.
type protectedServer struct {
	Port         string `json:"port"`
	Resource     string `json:"resource"`
	MetadataPath string `json:"metadataPath,omitempty"`
	Pointer      string `json:"pointer,omitempty"`
}

func (s protectedServer) origin() string { return "http://127.0.0.1:" + s.Port }

func (w *world) protectedServers(servers ...protectedServer) *process {
	issuer := freeAddress()
	return w.listening(issuer, w.program("node", npm(w, "peers", "protected.js"), portOf(issuer), jsonOf(servers)))
}

// typescriptAudiences signs in to each URL with the official TypeScript client, and returns its token's audience, or the error.
func (w *world) typescriptAudiences(urls ...string) []string {
	done := w.finish(w.program("node", append([]string{npm(w, "peers", "signin.js")}, urls...)...))
	require.Zero(w, done.code, done.stderr)
	return strings.Split(strings.TrimSpace(done.stdout), "\n")
}

// goAudience is typescriptAudiences for the official Go client and one URL.
func (w *world) goAudience(url string) (string, error) {
	handler, err := auth.NewAuthorizationCodeHandler(&auth.AuthorizationCodeHandlerConfig{
		DynamicClientRegistrationConfig: &auth.DynamicClientRegistrationConfig{
			Metadata: &oauthex.ClientRegistrationMetadata{RedirectURIs: []string{"http://127.0.0.1/callback"}, TokenEndpointAuthMethod: "none"},
		},
		AuthorizationCodeFetcher: readCodeFromRedirect,
	})
	require.NoError(w, err)
	client := mcp.NewClient(&mcp.Implementation{Name: "go-client", Version: "1"}, nil)
	session, err := client.Connect(w.Context(), &mcp.StreamableClientTransport{Endpoint: url, OAuthHandler: handler}, nil)
	if err != nil {
		return "", err
	}
	defer session.Close()
	result, err := session.CallTool(w.Context(), &mcp.CallToolParams{Name: "audience"})
	if err != nil {
		return "", err
	}
	return result.Content[0].(*mcp.TextContent).Text, nil
}

func readCodeFromRedirect(ctx context.Context, page *auth.AuthorizationArgs) (*auth.AuthorizationResult, error) {
	visit, err := http.NewRequestWithContext(ctx, http.MethodGet, page.URL, nil)
	if err != nil {
		return nil, err
	}
	redirect, err := http.DefaultTransport.RoundTrip(visit)
	if err != nil {
		return nil, err
	}
	defer redirect.Body.Close()
	callback, err := redirect.Location()
	if err != nil {
		return nil, err
	}
	return &auth.AuthorizationResult{Code: callback.Query().Get("code"), State: callback.Query().Get("state")}, nil
}

func TestBothOfficialClientsSignInThroughTheProxy(t *testing.T) {
	w := parallel(t)
	var servers []protectedServer
	var proxies []*process
	startProxy := func(address string, flags ...string) {
		proxies = append(proxies, w.listening(address, w.program(toolspan, append([]string{"proxy", "--listen", address}, flags...)...)))
	}
	// add adds a server that declares a path of a proxy, and returns its own URL. In a pointer, SELF is the server's origin.
	add := func(proxy, path, metadataPath, pointer string) string {
		server := protectedServer{Port: portOf(freeAddress()), Resource: "http://" + proxy + path, MetadataPath: metadataPath}
		server.Pointer = strings.NewReplacer("SELF", server.origin(), "PROXY", "http://"+proxy, "PATH", path).Replace(pointer)
		servers = append(servers, server)
		return server.origin() + "/mcp"
	}
	shared := freeAddress()
	var routes []string
	for i, layout := range []struct{ metadataPath, pointer string }{
		{pointer: "PROXY" + resourceMetadata + "PATH"},
		{},
		{metadataPath: resourceMetadata, pointer: "PROXY" + resourceMetadata},
		{metadataPath: resourceMetadata},
		{metadataPath: resourceMetadata + "/mcp", pointer: "SELF" + resourceMetadata + "/mcp"},
		{metadataPath: resourceMetadata + "/mcp"},
	} {
		own := freeAddress()
		startProxy(own, "--upstream", add(own, "/mcp", layout.metadataPath, layout.pointer))
		for name, path := range map[string]string{fmt.Sprint("long", i): "/mcp", fmt.Sprint("short", i): ""} {
			routes = append(routes, "--upstream", name+"="+add(shared, "/"+name+path, layout.metadataPath, layout.pointer))
		}
	}
	startProxy(shared, routes...)
	upstreams := w.protectedServers(servers...)

	var resources []string
	for _, server := range servers {
		resources = append(resources, server.Resource)
		audience, err := w.goAudience(server.Resource)
		require.NoError(t, err, "%+v", server)
		assert.Equal(t, server.Resource, audience)
	}
	assert.Equal(t, resources, w.typescriptAudiences(resources...))

	for _, proxy := range proxies {
		proxy.stop()
		assert.NotContains(t, proxy.said(), "OAuth")
	}
	tokens := regexp.MustCompile(`[0-9a-f-]{36}`).FindAllString(upstreams.said(), -1)
	require.NotEmpty(t, tokens)
	testkit.NoFileHolds(t, w.data, tokens...)
	w.serve()
	w.await("SELECT outcome, count() FROM calls WHERE tool = 'audience' GROUP BY ALL", fmt.Sprint("ok|", 2*len(servers)))
}

func TestTheProxySaysWhatToSetWhereAServerDeclaresItsOwnURL(t *testing.T) {
	w := parallel(t)
	server := protectedServer{Port: portOf(freeAddress())}
	server.Resource = server.origin() + "/mcp"
	server.Pointer = server.origin() + resourceMetadata + "/mcp"
	startProxy := func() (p *process, url string) {
		address := freeAddress()
		return w.listening(address, w.program(toolspan, "proxy", "--upstream", "crm="+server.Resource, "--listen", address)), "http://" + address + "/crm/mcp"
	}
	awaitAdvice := func(p *process, url string) {
		w.until("advice", func() bool { return strings.Contains(p.said(), "the audience of its tokens, to "+url+"\n") })
	}
	early, url := startProxy()
	upstream := w.protectedServers(server)
	awaitAdvice(startProxy())

	assert.Contains(t, w.typescriptAudiences(url)[0], "does not match expected "+url)
	awaitAdvice(early, url)
	_, err := w.goAudience(url)
	require.Error(t, err)
	assert.NotContains(t, upstream.said(), "token")
}
