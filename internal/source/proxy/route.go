package proxy

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// Route is one upstream server.
type Route struct {
	// Name is the server's name in reports. If it is empty, the one that the server gives itself is used.
	Name string
	// Prefix is the path under which it is served, or nothing for the whole proxy.
	Prefix   string
	Upstream *url.URL
}

// namedUpstream matches NAME=URL.
var namedUpstream = regexp.MustCompile(`^([\w][\w.-]*)=(.*)$`)

// ParseRoutes reads one URL, or any number of NAME=URL. The name is the server's in the first form, and may be empty.
func ParseRoutes(upstreams []string, name string) ([]Route, error) {
	var routes []Route
	for _, address := range upstreams {
		route := Route{Name: name}
		if match := namedUpstream.FindStringSubmatch(address); match != nil {
			route = Route{Name: match[1], Prefix: "/" + match[1]}
			address = match[2]
		} else if len(upstreams) > 1 {
			return nil, errors.New("with several upstreams, write each as NAME=URL; it is then served under /NAME")
		}
		upstream, err := parseUpstream(address)
		if err != nil {
			return nil, err
		}
		route.Upstream = upstream
		if slices.ContainsFunc(routes, func(other Route) bool { return other.Name == route.Name }) {
			return nil, fmt.Errorf("two upstreams are named %s", route.Name)
		}
		routes = append(routes, route)
	}
	return routes, nil
}

// parseUpstream never quotes the address in its errors, since that can hold a key.
func parseUpstream(address string) (*url.URL, error) {
	upstream, err := url.Parse(address)
	if err != nil || upstream.Host == "" || upstream.Scheme != "http" && upstream.Scheme != "https" {
		return nil, errors.New("an upstream must look like http://HOST:PORT/mcp")
	}
	if upstream.User != nil {
		return nil, errors.New("an upstream's URL cannot hold a login; clients send their own, which passes through")
	}
	return upstream, nil
}

// ClientPath returns the path at which clients reach the upstream.
func (r *Route) ClientPath() string { return r.Prefix + r.Upstream.EscapedPath() }

// hosts reports whether an address is on the upstream's site.
func (r *Route) hosts(address *url.URL) bool {
	return address.Host == r.Upstream.Host && address.Scheme == r.Upstream.Scheme
}

// withPath returns the address of a path on a site. The path has been parsed before.
func withPath(site url.URL, escapedPath string) *url.URL {
	site.RawPath = escapedPath
	site.Path, _ = url.PathUnescape(escapedPath)
	return &site
}

// sentPath returns a request's path as the client spelt it.
func sentPath(address *url.URL) string { return cmp.Or(address.RawPath, address.EscapedPath()) }

// findRoute returns the route for a path, or nil, and the path that its upstream is asked for.
// The route's prefix alone stands for the upstream's own path, and what follows the prefix is a path on the upstream's host.
func findRoute(routes []Route, path string) (*Route, string) {
	// With several routes, the document at the root could be any one's.
	if path == resourceDocument && len(routes) == 1 {
		return &routes[0], path
	}
	wellKnown, path := cutWellKnown(path)
	for i := range routes {
		route := &routes[i]
		rest, found := strings.CutPrefix(path, route.Prefix)
		if !found || rest != "" && rest[0] != '/' {
			continue
		}
		// A route without a prefix has the upstream's own paths, so a client has asked for just the metadata that it wants.
		if len(rest) > len("/") || wellKnown != "" && route.Prefix == "" {
			return route, wellKnown + rest
		}
		return route, cmp.Or(wellKnown+route.Upstream.EscapedPath(), "/")
	}
	return nil, ""
}

// cutWellKnown splits off the start of a path to OAuth's metadata, which for /NAME/mcp is at /.well-known/DOCUMENT/NAME/mcp.
func cutWellKnown(path string) (wellKnown, rest string) {
	const folder = "/.well-known/"
	inside, found := strings.CutPrefix(path, folder)
	if !found {
		return "", path
	}
	document, _, _ := strings.Cut(inside, "/")
	end := len(folder) + len(document)
	return path[:end], path[end:]
}

// target returns the upstream's address for a request. A query in the upstream's own URL goes before the client's.
func (r *Route) target(escapedPath, query string) *url.URL {
	target := withPath(url.URL{Scheme: r.Upstream.Scheme, Host: r.Upstream.Host, RawQuery: query}, escapedPath)
	if own := r.Upstream.RawQuery; own != "" {
		target.RawQuery = own
		if query != "" {
			target.RawQuery += "&" + query
		}
	}
	// A path with a character such as | would be escaped anew, and its %2F would become a slash. An opaque one is sent as it is.
	if target.EscapedPath() != escapedPath && !strings.HasPrefix(escapedPath, "//") {
		target.Opaque = escapedPath
	}
	return target
}

// outward returns how clients must spell an address that the upstream gave in reply to a request for base.
// An address on another site is returned as it is, with false.
func (r *Route) outward(base *url.URL, address string) (string, bool) {
	hierarchical := *base
	hierarchical.Opaque = ""
	resolved, err := hierarchical.Parse(address)
	if err != nil || !r.hosts(resolved) {
		return address, false
	}
	// Clients were never told the upstream's own query, and it may hold a key.
	if own := r.Upstream.RawQuery; own != "" {
		resolved.RawQuery = strings.TrimPrefix(strings.TrimPrefix(resolved.RawQuery, own), "&")
	}
	return r.Prefix + "/" + strings.TrimLeft(resolved.RequestURI(), "/"), true
}
