package proxy

import (
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestBadUpstreamsAreRefused(t *testing.T) {
	for _, test := range []struct {
		upstreams []string
		message   string
	}{
		{upstreams: []string{"localhost:8000"}, message: "must look like"},
		{upstreams: []string{"ftp://a.test"}, message: "must look like"},
		{upstreams: []string{"calc=http://"}, message: "must look like"},
		{upstreams: []string{"http://a.test/%hush"}, message: "must look like"},
		{upstreams: []string{"http://ann:hush@a.test"}, message: "cannot hold a login"},
		{upstreams: []string{"a=http://a.test", "http://b.test"}, message: "write each as NAME=URL"},
		{upstreams: []string{"a=http://a.test", "a=http://b.test"}, message: "two upstreams are named a"},
	} {
		_, err := ParseRoutes(test.upstreams, "")
		require.ErrorContains(t, err, test.message)
		assert.NotContains(t, err.Error(), "hush")
	}
}

func TestWhereARequestGoes(t *testing.T) {
	const metadata = "/.well-known/oauth-protected-resource"
	for _, test := range []struct {
		upstreams []string
		// targets gives the server's name and the upstream's URL for each request, or nothing if no route takes it.
		targets map[string]string
	}{
		{
			upstreams: []string{"http://a.test/mcp?key=k"},
			targets: map[string]string{
				"/":               "only http://a.test/mcp?key=k",
				"/mcp?user=ann":   "only http://a.test/mcp?key=k&user=ann",
				"/token":          "only http://a.test/token?key=k",
				metadata:          "only http://a.test" + metadata + "?key=k",
				metadata + "/mcp": "only http://a.test" + metadata + "/mcp?key=k",
			},
		},
		{
			upstreams: []string{"a=http://a.test/mcp", "ab=https://b.test"},
			targets: map[string]string{
				"/a":                "a http://a.test/mcp",
				"/a/":               "a http://a.test/mcp",
				"/a/x%2Fy?q=1;2":    "a http://a.test/x%2Fy?q=1;2",
				"/ab":               "ab https://b.test/",
				metadata + "/a":     "a http://a.test" + metadata + "/mcp",
				metadata + "/ab/v2": "ab https://b.test" + metadata + "/v2",
				"/abc":              "",
				"/":                 "",
				metadata:            "",
			},
		},
	} {
		routes, err := ParseRoutes(test.upstreams, "only")
		require.NoError(t, err)
		for request, want := range test.targets {
			parsed, err := url.Parse(request)
			require.NoError(t, err)
			var got string
			if route, path := findRoute(routes, parsed.EscapedPath()); route != nil {
				got = route.Name + " " + route.target(path, parsed.RawQuery).String()
			}
			assert.Equal(t, want, got, request)
		}
	}
}

func TestHowAnUpstreamsAddressIsSpeltForClients(t *testing.T) {
	routes, err := ParseRoutes([]string{"calc=http://a.test/v1/sse?key=k"}, "")
	require.NoError(t, err)
	route := routes[0]
	for address, want := range map[string]string{
		"/messages?id=7":               "/calc/messages?id=7",
		"messages":                     "/calc/v1/messages",
		"http://a.test/mcp/?key=k&a=1": "/calc/mcp/?a=1",
		"http://a.test//b.test":        "/calc/b.test",
	} {
		got, own := route.outward(route.Upstream, address)
		assert.True(t, own, address)
		assert.Equal(t, want, got)
	}
	for _, address := range []string{"http://b.test/mcp", "https://a.test/mcp", "//b.test", "%"} {
		got, own := route.outward(route.Upstream, address)
		assert.False(t, own, address)
		assert.Equal(t, address, got)
	}
}
