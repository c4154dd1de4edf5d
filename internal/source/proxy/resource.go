package proxy

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/toolspan/toolspan/internal/base/loopback"
)

const (
	// checkTimeout is how long CheckResources waits for an upstream.
	checkTimeout = 10 * time.Second
	// maxWarnings is how many warnings are remembered, so that each is given once.
	maxWarnings = 256
)

// metadataParameter matches the parameter of a challenge that points to the resource's metadata. Its group is the URL.
var metadataParameter = regexp.MustCompile(`(?i)(?:^|[\s,])resource_metadata\s*=\s*"?([^"\s,]+)`)

// CheckResources asks each upstream for its OAuth metadata, and warns of those that do not declare the proxy's URL.
// It says nothing of an upstream that is down, since the metadata is checked again whenever a client asks for it.
func (p *Proxy) CheckResources(ctx context.Context, listening net.Addr) {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	origin := url.URL{Scheme: "http", Host: listening.String()}
	if host, port, _ := net.SplitHostPort(origin.Host); !loopback.Is(host) && len(p.options.AllowHosts) > 0 {
		origin.Host = net.JoinHostPort(p.options.AllowHosts[0], port)
	}
	var checks sync.WaitGroup
	for i := range p.options.Routes {
		checks.Go(func() { p.checkResource(ctx, &p.options.Routes[i], origin) })
	}
	checks.Wait()
}

func (p *Proxy) checkResource(ctx context.Context, route *Route, origin url.URL) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, route.Upstream.String(), nil)
	if err != nil {
		return
	}
	request.Header.Set("User-Agent", "toolspan")
	first := resourceDocument + strings.TrimSuffix(route.Upstream.EscapedPath(), "/")
	if reply, err := p.find(request, newLookup(route, resourceDocument, origin, route.ClientPath(), first)); err == nil {
		_ = reply.Body.Close()
	}
}

// judgeResource warns unless a document declares the URL that its client uses.
func (p *Proxy) judgeResource(search *lookup, found *document) {
	owner, _ := findRoute(p.options.Routes, found.subject.EscapedPath())
	sameOrigin := p.isOrigin(found.subject, search.wanted)
	fit := p.fit(search, found)
	// The proxy's origin stands for a server only if it serves no other, and for go-sdk only if no slash follows it.
	wholeProxy := sameOrigin && len(p.options.Routes) == 1 && found.subject.Path == ""
	if fit == exact || wholeProxy || search.vague && sameOrigin && owner == search.route {
		return
	}
	advice := fmt.Sprintf("Set the server's resource URL, and the audience of its tokens, to %s", search.wanted)
	// Both localhost and 127.0.0.1 reach the proxy, but they are two resources.
	samePort := loopback.Is(found.subject.Hostname()) && found.subject.Port() == search.wanted.Port() && found.subject.Scheme == "http"
	if owner == search.route && (sameOrigin || samePort) {
		advice += ", or point clients at " + found.declared
	}
	p.warn(search.route, fmt.Sprintf("declares the OAuth resource %s, so clients of %s can refuse to sign in. %s", found.declared, search.wanted, advice))
}

// judgeSignIn warns if a document sends clients to sign in at a path of the proxy that leads nowhere.
// Beyond loopback, what stands in front of the proxy may serve that path.
func (p *Proxy) judgeSignIn(search *lookup, found *document) {
	address, err := url.Parse(found.signInAt)
	if err != nil || address.Host != search.wanted.Host || !loopback.Is(address.Hostname()) {
		return
	}
	if route, _ := findRoute(p.options.Routes, address.EscapedPath()); route == nil {
		site := url.URL{Scheme: search.route.Upstream.Scheme, Host: search.route.Upstream.Host}
		p.warn(search.route, fmt.Sprintf("sends clients to sign in at %s, which leads to no upstream. "+
			"Set its issuer to the authorization server's own URL, such as %s", found.signInAt, &site))
	}
}

// warn tells the user something about an upstream, once.
func (p *Proxy) warn(route *Route, what string) {
	warning := p.options.Redactor.Text("The server " + cmp.Or(route.Name, route.Upstream.Host) + " " + what)
	if given, _ := p.warnings.ContainsOrAdd(warning, true); !given && p.options.Warn != nil {
		p.options.Warn(warning)
	}
}

// originOf returns the scheme and the host by which a client reached the proxy, or a load balancer in front of it.
func (p *Proxy) originOf(r *http.Request) url.URL {
	origin := url.URL{Scheme: "http", Host: r.Host}
	if strings.HasPrefix(r.Header.Get("X-Forwarded-Proto"), "https") {
		origin.Scheme = "https"
	}
	if host, _, _ := strings.Cut(r.Header.Get("X-Forwarded-Host"), ","); host != "" && p.allows(host) {
		origin.Host = host
	}
	return origin
}

// isOrigin reports whether an address is on the proxy, for a client that uses another. What stands in front of the proxy
// need not tell it the scheme or the port, so a name that the user has allowed is enough.
func (p *Proxy) isOrigin(address, used *url.URL) bool {
	if address.Scheme == used.Scheme && strings.EqualFold(address.Host, used.Host) {
		return true
	}
	name := address.Hostname()
	isUpstream := slices.ContainsFunc(p.options.Routes, func(route Route) bool { return route.hosts(address) })
	return p.isAllowedName(name) && !loopback.Is(name) && !isUpstream
}

// rewriteChallenges keeps a client that is asked to sign in on its way to this route's metadata.
func (e *exchange) rewriteChallenges(response *http.Response) {
	challenges := response.Header.Values("WWW-Authenticate")
	for i, challenge := range challenges {
		if match := metadataParameter.FindStringSubmatchIndex(challenge); match != nil {
			from, to := match[2], match[3]
			challenges[i] = challenge[:from] + e.metadataAddress(challenge[from:to]) + challenge[to:]
		}
	}
}

// metadataAddress returns where clients find the metadata that the upstream says is at an address.
func (e *exchange) metadataAddress(address string) string {
	p, route := e.proxy, e.entry.route
	given, err := url.Parse(address)
	if err != nil || !given.IsAbs() {
		return address
	}
	origin := p.originOf(e.client.request)
	switch {
	case p.isOrigin(given, &origin):
		// An upstream that knows only the proxy's origin leaves out the route's prefix.
		if owner, _ := findRoute(p.options.Routes, given.EscapedPath()); owner != route {
			return given.Scheme + "://" + given.Host + route.Prefix + given.RequestURI()
		}
	case route.hosts(given) && (given.Scheme == origin.Scheme || origin.Scheme == "https" || loopback.Is(origin.Hostname())):
		// Clients may have no way to the upstream. They refuse plain HTTP to another machine, so that never replaces HTTPS.
		outward, _ := route.outward(route.Upstream, address)
		return origin.String() + outward
	default:
		p.warn(route, fmt.Sprintf("sends clients to %s for its OAuth metadata. They can sign in only if that declares the resource %s. "+
			"Set the server's resource URL, and the audience of its tokens, to that", address, withPath(origin, sentPath(e.entry.url))))
	}
	return address
}
