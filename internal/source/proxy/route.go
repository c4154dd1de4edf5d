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

var named = regexp.MustCompile(`^([\w][\w.-]*)=(.*)$`)

// ParseRoutes reads one URL, or any number of NAME=URL. Name is for the first form.
func ParseRoutes(upstreams []string, name string) ([]Route, error) {
	var routes []Route
	for _, text := range upstreams {
		route := Route{Name: name}
		if match := named.FindStringSubmatch(text); match != nil {
			route, text = Route{Name: match[1], Prefix: "/" + match[1]}, match[2]
		} else if len(upstreams) > 1 {
			return nil, errors.New("with several upstreams, write each as NAME=URL; it is then served under /NAME")
		}
		var err error
		if route.Upstream, err = url.Parse(text); err != nil || route.Upstream.Host == "" || !slices.Contains([]string{"http", "https"}, route.Upstream.Scheme) {
			return nil, errors.New("an upstream must look like http://HOST:PORT/mcp")
		}
		if route.Upstream.User != nil {
			return nil, errors.New("an upstream's URL cannot hold a login; clients send their own, which passes through")
		}
		if slices.ContainsFunc(routes, func(other Route) bool { return other.Name == route.Name }) {
			return nil, fmt.Errorf("two upstreams are named %s", route.Name)
		}
		routes = append(routes, route)
	}
	return routes, nil
}

// find returns the route for a path, and the path that its upstream is asked for.
func find(routes []Route, path string) (*Route, string) {
	// OAuth's metadata for /NAME/mcp is at /.well-known/SOMETHING/NAME/mcp.
	var wellKnown string
	if rest, found := strings.CutPrefix(path, "/.well-known/"); found {
		document, _, _ := strings.Cut(rest, "/")
		wellKnown = "/.well-known/" + document
	}
	for i := range routes {
		route := &routes[i]
		rest, found := strings.CutPrefix(path[len(wellKnown):], route.Prefix)
		switch {
		case !found || rest != "" && rest[0] != '/':
		case wellKnown != "" && route.Prefix == "", len(rest) > 1:
			return route, wellKnown + rest
		default:
			return route, cmp.Or(wellKnown+route.Upstream.EscapedPath(), "/")
		}
	}
	return nil, ""
}

func (r *Route) target(escapedPath, query string) *url.URL {
	target := url.URL{Scheme: r.Upstream.Scheme, Host: r.Upstream.Host, RawPath: escapedPath, RawQuery: query}
	target.Path, _ = url.PathUnescape(escapedPath) // the server has parsed it once
	if own := r.Upstream.RawQuery; own != "" {
		target.RawQuery = strings.TrimSuffix(own+"&"+query, "&")
	}
	return &target
}

// outward returns how clients must spell an address that the upstream gave in reply to a request for base.
// It reports false for one on another site.
func (r *Route) outward(base *url.URL, address string) (string, bool) {
	resolved, err := base.Parse(address)
	if err != nil || resolved.Host != r.Upstream.Host || resolved.Scheme != r.Upstream.Scheme {
		return address, false
	}
	if own := r.Upstream.RawQuery; own != "" { // clients were never told it, and it may be a key
		resolved.RawQuery = strings.TrimPrefix(strings.TrimPrefix(resolved.RawQuery, own), "&")
	}
	return r.Prefix + "/" + strings.TrimLeft(resolved.RequestURI(), "/"), true
}
