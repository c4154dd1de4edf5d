package proxy_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolspan/toolspan/internal/base/testkit"
	"github.com/toolspan/toolspan/internal/process/redact"
	"github.com/toolspan/toolspan/internal/source/proxy"
)

const (
	wellKnown = "/.well-known/oauth-protected-resource"
	front     = "http://127.0.0.1:3002"
)

// signIn is a proxy at front, whose routes all lead to one upstream. In its texts, UP stands for that upstream's origin.
type signIn struct {
	*proxy.Proxy
	t        *testing.T
	upstream string
	warnings chan string
}

// newSignIn takes the URL that the upstream's document at each path declares, or the whole document.
// On other paths, the upstream makes a challenge that points to the request's header X-Pointer.
func newSignIn(t *testing.T, upstreams []string, documents map[string]string) *signIn {
	s := &signIn{t: t, warnings: make(chan string, 10)}
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch subject := strings.ReplaceAll(documents[r.URL.Path], "UP", "http://"+r.Host); {
		case strings.HasPrefix(subject, "{"):
			fmt.Fprint(w, subject)
		case subject != "":
			fmt.Fprintf(w, `{"resource":%[1]q,"issuer":%[1]q}`, subject)
		case strings.HasPrefix(r.URL.Path, "/.well-known"):
			w.WriteHeader(http.StatusNotFound)
		default:
			w.Header().Set("WWW-Authenticate", `Bearer scope="a, b", resource_metadata="`+r.Header.Get("X-Pointer")+`", error="x"`)
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	t.Cleanup(upstream.Close)
	s.upstream = upstream.URL
	routes, err := proxy.ParseRoutes(strings.Fields(strings.ReplaceAll(strings.Join(upstreams, " "), "UP", s.upstream)), "a")
	require.NoError(t, err)
	s.Proxy = proxy.New(proxy.Options{
		Routes: routes, AllowHosts: []string{"mcp.test"}, Redactor: redact.Default(), SpoolDir: t.TempDir(),
		Warn: func(text string) { s.warnings <- strings.ReplaceAll(text, s.upstream, "UP") },
	})
	t.Cleanup(s.Close)
	return s
}

func (s *signIn) get(address, pointer string) *httptest.ResponseRecorder {
	request := httptest.NewRequestWithContext(s.t.Context(), http.MethodGet, address, nil)
	request.Header.Set("X-Pointer", strings.ReplaceAll(pointer, "UP", s.upstream))
	got := httptest.NewRecorder()
	s.ServeHTTP(got, request)
	return got
}

func (s *signIn) warned() string {
	var all []string
	for len(s.warnings) > 0 {
		all = append(all, <-s.warnings)
	}
	return strings.Join(all, "\n")
}

func TestWhichDocumentAClientGets(t *testing.T) {
	const issuer = "/.well-known/oauth-authorization-server"
	root := []string{"UP/mcp"}
	two := []string{"a=UP/mcp", "b=UP/other"}
	for name, test := range map[string]struct {
		upstreams []string
		documents map[string]string
		// want is what the document that the client gets declares, or nothing for 404.
		ask, want string
	}{
		"at the declared path":  {two, map[string]string{wellKnown + "/a/mcp": front + "/a/mcp"}, wellKnown + "/a/mcp", front + "/a/mcp"},
		"at its own path":       {two, map[string]string{wellKnown + "/mcp": front + "/a"}, wellKnown + "/a", front + "/a"},
		"at its root":           {two, map[string]string{wellKnown: front + "/a/mcp"}, wellKnown + "/a/mcp", front + "/a/mcp"},
		"behind TLS":            {two, map[string]string{wellKnown: "https://mcp.test/a"}, wellKnown + "/a", "https://mcp.test/a"},
		"an issuer":             {two, map[string]string{issuer: front + "/a"}, issuer + "/a", front + "/a"},
		"another issuer":        {two, map[string]string{issuer: front}, issuer + "/a", ""},
		"the only route's root": {two[:1], map[string]string{wellKnown: front + "/a"}, wellKnown, front + "/a"},
		"nobody's root":         {two, map[string]string{wellKnown: front + "/a/mcp"}, wellKnown, ""},
		"a neighbour's root":    {two, map[string]string{wellKnown: front + "/a/mcp"}, wellKnown + "/b/other", ""},
		"a neighbour's path":    {two, map[string]string{wellKnown + "/mcp": front + "/a/mcp"}, wellKnown + "/b/mcp", ""},
		"under a neighbour":     {two, map[string]string{wellKnown: front + "/a/mcp"}, "/b" + wellKnown, ""},
		"a foreign one":         {root, map[string]string{wellKnown + "/mcp": "UP/mcp"}, wellKnown + "/mcp", "UP/mcp"},
		"a foreign root":        {root, map[string]string{wellKnown: "UP/mcp"}, wellKnown + "/mcp", ""},
		"with a last slash":     {two, map[string]string{wellKnown + "/a/mcp/": front + "/a/mcp/"}, wellKnown + "/a/mcp/", front + "/a/mcp/"},
		"a slash alone":         {[]string{"a=UP/"}, map[string]string{wellKnown + "/a/": front + "/a/"}, wellKnown + "/a/", front + "/a/"},
		"the better of two": {
			two, map[string]string{wellKnown + "/mcp": "UP/mcp", wellKnown + "/a/mcp": front + "/a/mcp"}, wellKnown + "/a/mcp", front + "/a/mcp",
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSignIn(t, test.upstreams, test.documents)
			got := s.get(front+test.ask, "")
			if test.want == "" {
				assert.Equal(t, http.StatusNotFound, got.Code)
				return
			}
			body, _ := io.ReadAll(got.Body)
			assert.Equal(t, fmt.Sprintf(`{"resource":%[1]q,"issuer":%[1]q}`, test.want), strings.ReplaceAll(string(body), s.upstream, "UP"))
		})
	}
}

func TestWhereAChallengePoints(t *testing.T) {
	s := newSignIn(t, []string{"a=UP/mcp", "b=UP/other"}, nil)
	const foreign = "https://elsewhere.test" + wellKnown
	for given, want := range map[string]string{
		front + wellKnown + "/a/mcp":   front + wellKnown + "/a/mcp",
		front + wellKnown:              front + "/a" + wellKnown,
		front + wellKnown + "/b":       front + "/a" + wellKnown + "/b",
		"https://mcp.test" + wellKnown: "https://mcp.test/a" + wellKnown,
		"UP" + wellKnown + "/mcp":      front + "/a" + wellKnown + "/mcp",
		foreign:                        foreign,
	} {
		assert.Equal(t, `Bearer scope="a, b", resource_metadata="`+want+`", error="x"`, s.get(front+"/a/mcp", given).Header().Get("WWW-Authenticate"))
	}
	assert.Regexp(t, "^The server a sends clients to "+foreign+" .* the resource "+front+"/a/mcp. Set .*$", s.warned())
}

func TestTheUserIsToldOnceWhatToSet(t *testing.T) {
	const set = "Set the server's resource URL, and the audience of its tokens, to " + front + "/a/mcp"
	for declared, advice := range map[string]string{
		front + "/a/mcp":              "",
		"UP/mcp":                      set,
		"api://calc":                  set,
		front:                         set,
		front + "/mcp":                set,
		front + "/a/mcp/":             set + ", or point clients at " + front + "/a/mcp/",
		front + "/a":                  set + ", or point clients at " + front + "/a",
		"http://localhost:3002/a/mcp": set + ", or point clients at http://localhost:3002/a/mcp",
	} {
		want := ""
		if advice != "" {
			want = "The server a declares the OAuth resource " + declared + ", so clients of " + front + "/a/mcp can refuse to sign in. " + advice
		}
		for _, atStart := range []bool{true, false} {
			s := newSignIn(t, []string{"a=UP/mcp", "b=http://127.0.0.1:" + strconv.Itoa(testkit.FreePort())}, map[string]string{wellKnown: declared})
			if atStart {
				s.CheckResources(t.Context(), &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 3002})
			} else {
				s.get(front+wellKnown+"/a/mcp", "")
			}
			assert.Equal(t, want, s.warned())
			s.get(front+wellKnown+"/a/mcp", "")
			assert.Empty(t, s.warned())
		}
	}
}

func TestALastSlashMakesAnotherResource(t *testing.T) {
	for _, test := range []struct {
		upstream, place, declared string
		warns                     bool
	}{
		{upstream: "UP/mcp/", place: "/mcp/", declared: "/mcp/"},
		{upstream: "a=UP/mcp/", place: "/a/mcp/", declared: "/a/mcp/"},
		{upstream: "UP/mcp"},
		{upstream: "UP/"},
		{upstream: "UP/mcp", place: "/mcp/", declared: "/mcp/", warns: true},
		{upstream: "UP/mcp/", place: "/mcp", declared: "/mcp", warns: true},
		{upstream: "UP/mcp", declared: "/", warns: true},
		{upstream: "UP", declared: "/", warns: true},
	} {
		s := newSignIn(t, []string{test.upstream}, map[string]string{wellKnown + test.place: front + test.declared})
		s.CheckResources(t.Context(), &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 3002})
		if test.warns {
			assert.Regexp(t, "or point clients at "+front+test.declared+"$", s.warned(), test)
			continue
		}
		// This is how the TypeScript client asks where no challenge points the way.
		got := s.get(front+wellKnown+strings.TrimSuffix(test.place, "/"), "")
		assert.Contains(t, got.Body.String(), strconv.Quote(front+test.declared), test)
		assert.Empty(t, s.warned(), test)
	}
}

func TestTheUserIsToldOfASignInThatLeadsNowhere(t *testing.T) {
	const issuer = "/.well-known/oauth-authorization-server"
	for address, leadsNowhere := range map[string]bool{front + "/": true, front + "/token": true, front + "/a": false, "UP/": false} {
		want := ""
		if leadsNowhere {
			want = "The server a sends clients to sign in at " + address + ", which leads to no upstream. " +
				"Set its issuer to the authorization server's own URL, such as UP"
		}
		for kind, document := range map[string]string{
			wellKnown: fmt.Sprintf(`{"resource":%q,"authorization_servers":[%q]}`, front+"/a", address),
			issuer:    fmt.Sprintf(`{"issuer":%q,"token_endpoint":%q}`, front+"/a", address),
		} {
			s := newSignIn(t, []string{"a=UP/mcp"}, map[string]string{kind: document})
			assert.Equal(t, http.StatusOK, s.get(front+kind+"/a", "").Code)
			assert.Equal(t, want, s.warned())
		}
	}
}
