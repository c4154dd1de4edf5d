package proxy

import (
	"bytes"
	"cmp"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// OAuth's metadata is at a well-known path followed by the path of what it describes. An upstream that declares the proxy's URL
// may build that from the declared path, from its own, or from none, so the proxy looks in each place. It never changes a document:
// clients ask for tokens for the resource that it names, and that must be the one which the upstream checks.

const (
	resourceDocument = "/.well-known/oauth-protected-resource"
	// maxDocument is the most that is read of a document to learn what it describes.
	maxDocument = 1 << 20
)

// subjectFields gives, for each kind of document, the member that holds the URL of what it describes.
var subjectFields = map[string]string{
	resourceDocument: "resource",
	"/.well-known/oauth-authorization-server": "issuer",
	"/.well-known/openid-configuration":       "issuer",
}

// lookup is a search of one upstream for one document.
type lookup struct {
	route *Route
	// kind is a key of subjectFields.
	kind string
	// wanted is the proxy's URL that the document should describe.
	wanted *url.URL
	// paths are where it may be on the upstream. The first is where the request leads.
	paths []string
	// vague says that the request does not tell which of the route's URLs its client uses, so wanted is the usual one.
	vague bool
}

// document is an upstream's reply to a request for metadata.
type document struct {
	reply *http.Response
	// declared is the subject as the document spells it, and subject is that parsed. It is nil if the reply is no document.
	declared string
	subject  *url.URL
	// signInAt is the authorization server of a resource, or the token endpoint of an authorization server.
	signInAt string
}

// lookupFor returns the search that an exchange asks for, or nil.
func (p *Proxy) lookupFor(e *exchange) *lookup {
	if e.entry.method != http.MethodGet || e.body != nil {
		return nil
	}
	route := e.entry.route
	kind, path := cutWellKnown(sentPath(e.entry.url))
	if subjectFields[kind] != "" && path != "" {
		if kind == resourceDocument && path+"/" == route.ClientPath() {
			path = route.ClientPath() // the TypeScript client leaves out the last slash of its URL
		}
		return newLookup(route, kind, p.originOf(e.client.request), path, e.upstreamPath)
	}
	if !strings.Contains(e.upstreamPath, resourceDocument) {
		return nil
	}
	search := newLookup(route, resourceDocument, p.originOf(e.client.request), route.ClientPath(), e.upstreamPath)
	search.vague = true
	return search
}

// newLookup returns the search for the document about a path of the proxy, which begins at first.
func newLookup(route *Route, kind string, origin url.URL, path, first string) *lookup {
	search := &lookup{route: route, kind: kind, wanted: withPath(origin, path), paths: []string{first}}
	// Some servers keep a path's last slash in the place of its document, and some drop it.
	slashed := strings.TrimSuffix(path, "/") + "/"
	for _, subject := range []string{path, route.ClientPath(), route.Upstream.EscapedPath(), route.Prefix, "", slashed} {
		search.add(kind + strings.TrimSuffix(subject, "/"))
		if subject != "/" {
			search.add(kind + subject)
		}
	}
	return search
}

func (l *lookup) add(path string) {
	if !slices.Contains(l.paths, path) {
		l.paths = append(l.paths, path)
	}
}

// roundTrip is ReverseProxy's transport.
func (p *Proxy) roundTrip(request *http.Request) (*http.Response, error) {
	if search := p.lookupFor(exchangeOf(request)); search != nil {
		return p.find(request, search)
	}
	return p.transport.RoundTrip(request)
}

// find returns the document that describes the wanted URL or, if there is none, the upstream's reply to the request itself.
func (p *Proxy) find(request *http.Request, search *lookup) (*http.Response, error) {
	first, err := p.fetch(request, search, search.paths[0])
	if err != nil {
		return nil, err
	}
	best := first
	if !search.vague || first.subject == nil {
		best = p.lookFurther(request, search, first)
	}
	if search.kind == resourceDocument && best.subject != nil {
		p.judgeResource(search, best)
	}
	p.judgeSignIn(search, best)
	switch {
	case p.fit(search, best) >= covering && !search.vague && best != first:
		_ = first.reply.Body.Close()
		return best.reply, nil
	case p.fit(search, first) == ofAnotherRoute:
		return &http.Response{StatusCode: http.StatusNotFound, Header: http.Header{}, Body: http.NoBody, Request: request}, nil
	default:
		return first.reply, nil
	}
}

// lookFurther returns the document that fits best, of the first and those at the search's other paths.
func (p *Proxy) lookFurther(request *http.Request, search *lookup, first *document) *document {
	best := first
	for _, path := range search.paths[1:] {
		if p.fit(search, best) == exact {
			break
		}
		other, err := p.fetch(request, search, path)
		if err != nil {
			continue
		}
		switch fit := p.fit(search, other); {
		case fit == noDocument:
			_ = other.reply.Body.Close()
		case fit != ofAnotherRoute && fit > p.fit(search, best):
			best = other
		}
	}
	return best
}

// fetch sends a request to another path of its upstream. A reply that is a document has been read, and needs no closing.
func (p *Proxy) fetch(request *http.Request, search *lookup, path string) (*document, error) {
	request = request.Clone(request.Context())
	query := request.URL.RawQuery
	request.URL = search.route.target(path, "")
	request.URL.RawQuery = query
	request.Header.Del("Accept-Encoding")
	reply, err := p.transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	found := &document{reply: reply}
	if reply.StatusCode != http.StatusOK || isEventStream(reply.Header) {
		return found, nil
	}
	body := reply.Body
	text, err := io.ReadAll(io.LimitReader(body, maxDocument))
	if err != nil {
		_ = body.Close()
		return nil, err
	}
	reply.Body = readCloser{Reader: io.MultiReader(bytes.NewReader(text), body), Closer: body}
	found.declared = gjson.GetBytes(text, subjectFields[search.kind]).Str
	found.signInAt = cmp.Or(gjson.GetBytes(text, "authorization_servers.0").Str, gjson.GetBytes(text, "token_endpoint").Str)
	if found.declared != "" && len(text) < maxDocument {
		found.subject, _ = url.Parse(found.declared) // one that is no URL counts as none
	}
	return found, nil
}

// fit is how well a document answers a search, from worst to best.
type fit int

const (
	noDocument fit = iota
	ofAnotherRoute
	unrelated
	// covering is a resource whose path is a parent of the wanted one. The TypeScript client accepts that, and go-sdk does not.
	covering
	// butForSlash differs from the wanted URL in a last slash. To clients that is another resource.
	butForSlash
	exact
)

func (p *Proxy) fit(search *lookup, found *document) fit {
	if found.subject == nil {
		return noDocument
	}
	if !p.isOrigin(found.subject, search.wanted) {
		return unrelated
	}
	path := strings.TrimSuffix(found.subject.EscapedPath(), "/")
	wanted := strings.TrimSuffix(search.wanted.EscapedPath(), "/")
	switch owner, _ := findRoute(p.options.Routes, path); {
	case found.subject.EscapedPath() == search.wanted.EscapedPath():
		return exact
	case path == wanted:
		return butForSlash
	case owner != nil && owner != search.route:
		return ofAnotherRoute
	case search.kind == resourceDocument && strings.HasPrefix(wanted, path+"/"):
		return covering
	default:
		return unrelated
	}
}
