// Package signin decides who may see the page.
// It takes a request that carries the page's token, a session cookie, a proxy's headers or an OpenID provider's answer,
// and gives the page's handler the Person who is looking, or refuses the request.
package signin

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
)

// Person is who is looking. The holder of the token is an admin with no name.
// The names of its fields are part of the session cookie's format.
type Person struct {
	Name  string
	Admin bool
}

type personKey struct{}

// PersonOf returns the person whom a Gate has let in, given the context of their request.
func PersonOf(ctx context.Context) Person {
	person, _ := ctx.Value(personKey{}).(Person)
	return person
}

const (
	healthPath  = "/healthz"
	signOutPath = "/signout"

	notListed   = "You are signed in, but not among this toolspan's admins or viewers."
	notSignedIn = "Open the link that toolspan serve printed when it started. It ends in ?token=…"
)

// Gate stands in front of the page. It is safe for concurrent use.
type Gate struct {
	config       Config
	token        string
	oneTimeToken atomic.Pointer[string]
	site         *site
	cookies      *cookies
	// oidc is nil unless an issuer is configured.
	oidc *openID
}

// NewGate returns a gate that the token opens, and that lets in the people whom config lists.
// publicURL is where people reach the page, or empty if they do so on this machine.
func NewGate(config Config, token, publicURL string) *Gate {
	public, err := url.Parse(publicURL)
	if err != nil {
		public = &url.URL{} // An address that cannot be read earns no trust.
	}
	gate := &Gate{config: config, token: token, site: newSite(public), cookies: newCookies(config, token, public)}
	if config.OIDC.Issuer != "" {
		gate.oidc = &openID{config: config, cookies: gate.cookies, callbackURL: public.JoinPath(callbackPath).String()}
	}
	return gate
}

// Guard passes on only the requests of people who may look. It answers /healthz itself, for anyone.
func (g *Gate) Guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == healthPath {
			fmt.Fprintln(w, "ok")
			return
		}
		if reason := g.site.refusal(r); reason != "" {
			http.Error(w, reason, http.StatusForbidden)
			return
		}
		if g.redeem(r.URL.Query().Get(tokenParameter)) {
			g.cookies.startSession(w, r, Person{Admin: true}, tokenSession, withoutToken(r.URL))
			return
		}
		person, admitted := g.identify(r)
		switch {
		case g.oidc != nil && r.URL.Path == callbackPath:
			g.oidc.finish(w, r)
		case admitted && r.URL.Path == signOutPath && r.Method == http.MethodPost:
			g.cookies.endSession(w, r)
			fmt.Fprintln(w, "You are signed out.")
		case admitted:
			next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), personKey{}, person)))
		case person.Name != "":
			http.Error(w, notListed, http.StatusForbidden)
		case g.oidc != nil && asksForPage(r):
			g.oidc.begin(w, r)
		default:
			http.Error(w, notSignedIn, http.StatusUnauthorized)
		}
	})
}

// identify says who sent a request. Someone whom the proxy names, but the config does not list, has a name and is not admitted.
func (g *Gate) identify(r *http.Request) (person Person, admitted bool) {
	if token, found := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer "); found && matchesSecret(token, g.token) {
		return Person{Admin: true}, true
	}
	if name, groups := g.config.Proxy.vouchesFor(r); name != "" {
		return g.config.admit(name, groups)
	}
	return g.cookies.session(r)
}

// asksForPage reports whether a browser is opening a page, and so can be sent off to sign in. A script cannot.
func asksForPage(r *http.Request) bool {
	return r.Method == http.MethodGet && strings.Contains(r.Header.Get("Accept"), "text/html")
}
