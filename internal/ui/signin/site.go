package signin

import (
	"cmp"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/toolspan/toolspan/internal/base/loopback"
)

// site tells the page's own requests from those that another site has made a browser send.
type site struct {
	publicHostname string
	crossOrigin    *http.CrossOriginProtection
}

func newSite(public *url.URL) *site {
	crossOrigin := http.NewCrossOriginProtection()
	// A proxy in front may replace the Host header, and the browser's Origin then matches only the public URL.
	for _, scheme := range []string{"http://", "https://"} {
		_ = crossOrigin.AddTrustedOrigin(scheme + strings.ToLower(public.Host)) // With no public URL it fails, and trusts nothing.
	}
	return &site{publicHostname: public.Hostname(), crossOrigin: crossOrigin}
}

// refusal says why a request must be refused, or returns "" if it need not be.
func (s *site) refusal(r *http.Request) string {
	switch {
	case !s.ownsHost(r.Host):
		return "The Host header names another site. If that name is this page's, give it with --public-url."
	case s.isCrossOriginBy("Origin", r):
		return "Another site cannot use this page."
	case s.isCrossOriginBy("Sec-Fetch-Site", r) && !followsLink(r):
		return "Another site can only link to this page."
	}
	return ""
}

// ownsHost guards against DNS rebinding, in which another site points its own name at this machine.
// That needs a name, so any IP address is safe.
func (s *site) ownsHost(hostAndPort string) bool {
	host := (&url.URL{Host: hostAndPort}).Hostname()
	return loopback.Is(host) || net.ParseIP(host) != nil || strings.EqualFold(host, s.publicHostname)
}

// isCrossOriginBy reports whether one header shows that a request comes from another origin.
//
// The page is stricter than http.CrossOriginProtection in two ways. That lets every GET through, but here a GET can run SQL.
// It also lets either header excuse the other. So it is asked about a POST that has only the one header.
func (s *site) isCrossOriginBy(header string, r *http.Request) bool {
	post := &http.Request{
		Method: http.MethodPost,
		URL:    r.URL,
		Host:   cmp.Or(strings.ToLower(r.Host), "no host"), // An empty one would match the origin "null".
		Header: http.Header{header: r.Header.Values(header)},
	}
	return s.crossOrigin.Check(post) != nil
}

// followsLink reports whether the browser will show the answer as a page of its own, where the other site cannot see it.
func followsLink(r *http.Request) bool {
	return r.Method == http.MethodGet && r.Header.Get("Sec-Fetch-Dest") == "document"
}

// LocalPath makes a path safe to redirect to. It returns the path if that stays on this site, and otherwise "/".
func LocalPath(path string) string {
	// Browsers read a backslash as a slash and drop tabs and line breaks, so either could make "//other.example" of a path.
	misread := func(r rune) bool { return r == '\\' || r <= ' ' }
	if !strings.HasPrefix(path, "/") || strings.HasPrefix(path, "//") || strings.ContainsFunc(path, misread) {
		return "/"
	}
	return path
}
