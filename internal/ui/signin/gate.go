// Package signin decides who may see the page, and for how long.
// It takes a request that carries the page's token, a session cookie, a proxy's headers or an OpenID provider's answer,
// and gives the page's handler the Person who is looking, or refuses the request.
package signin

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"

	"go.uber.org/zap"
)

// Person is who is looking. The holder of the token is an admin with no name.
// The names of its fields are part of the session cookie's format.
type Person struct {
	Name  string
	Admin bool
	// HasSession says that a POST to /signout signs them out. Someone whom a proxy names may have its SignOutURL instead.
	HasSession bool   `json:"-"`
	SignOutURL string `json:"-"`
}

type personKey struct{}

// PersonOf returns the person whom a Gate has let in, given the context of their request.
func PersonOf(ctx context.Context) Person {
	person, _ := ctx.Value(personKey{}).(Person)
	return person
}

const (
	healthPath   = "/healthz"
	signInPath   = "/signin"
	callbackPath = "/signin/callback"
	signOutPath  = "/signout"
	// An open tab asks sessionPath whether it is still let in, and goes to signedOutPath if not.
	sessionPath   = "/session"
	signedOutPath = "/signedout"

	// backParameter is the path to go on to after signing in.
	backParameter = "back"
)

// These are why a request is not let in.
var (
	errNotSignedIn = errors.New("not signed in")
	errSignedOut   = errors.New("signed out")
	errNotListed   = errors.New("not among the admins or viewers")
)

// Settings are what a Gate needs. Only Config and PublicURL may be zero.
type Settings struct {
	Config Config
	// Token returns the token that opens the page as an admin. A new one ends all that the old one opened.
	Token func() string
	// PublicURL is where people reach the page, or empty if they do so on this machine.
	PublicURL string
	SignOuts  SignOuts
	// WhileAway, if set, returns what else to say while ClickHouse cannot check a session. It must hold nothing private.
	WhileAway func() string
	Logger    *zap.Logger
}

// Gate stands in front of the page. It is safe for concurrent use.
type Gate struct {
	config       Config
	token        func() string
	whileAway    func() string
	oneTimeToken atomic.Pointer[string]
	public       *url.URL
	site         *site
	signOuts     SignOuts
	signedOut    broadcast
	logger       *zap.Logger
	// oidc is nil unless an issuer is configured.
	oidc *openID
}

// NewGate returns a gate that the token opens, and that lets in the people whom the config lists.
func NewGate(settings Settings) *Gate {
	public, err := url.Parse(settings.PublicURL)
	if err != nil {
		public = &url.URL{} // An address that cannot be read earns no trust.
	}
	gate := &Gate{
		config:    settings.Config,
		token:     settings.Token,
		whileAway: settings.WhileAway,
		public:    public,
		site:      newSite(public),
		signOuts:  settings.SignOuts,
		logger:    settings.Logger,
	}
	if settings.Config.OIDC.Issuer != "" {
		gate.oidc = &openID{gate: gate, config: settings.Config.OIDC, callbackURL: public.JoinPath(callbackPath).String()}
	}
	return gate
}

// Guard passes on only the requests of people who may look, and only while they may. It answers /healthz itself, for anyone.
func (g *Gate) Guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		if r.URL.Path == healthPath {
			fmt.Fprintln(w, "ok")
			return
		}
		if reason := g.site.refusal(r); reason != "" {
			http.Error(w, reason, http.StatusForbidden)
			return
		}
		if answered := g.followLink(w, r); answered {
			return
		}
		switch {
		case r.URL.Path == callbackPath && g.oidc != nil:
			g.oidc.finish(w, r)
		case r.URL.Path == signInPath && r.Method == http.MethodPost:
			g.submitToken(w, r)
		case r.URL.Path == signOutPath && r.Method == http.MethodPost:
			g.signOut(w, r)
		default:
			g.admit(w, r, next)
		}
	})
}

// admit answers a request that neither starts nor ends a session.
func (g *Gate) admit(w http.ResponseWriter, r *http.Request, next http.Handler) {
	check := SignOuts.Has
	if r.URL.Path == sessionPath {
		check = SignOuts.HadLately // Each open tab keeps asking this, and is given no data.
	}
	person, err := g.identify(r.Context(), r, check)
	switch {
	case err != nil:
		g.refuse(w, r, err)
	case r.URL.Path == sessionPath:
		w.WriteHeader(http.StatusNoContent)
	case isSignInPage(r):
		redirect(w, r, wayBack(r))
	default:
		g.serveWhileAdmitted(w, r, person, next)
	}
}

// refuse says why a request is not let in, or sends its browser to sign in.
func (g *Gate) refuse(w http.ResponseWriter, r *http.Request, why error) {
	jar := g.cookies()
	hasSignedOut := errors.Is(why, errSignedOut)
	canUseProvider := g.oidc != nil && asksForPage(r)
	switch {
	case errors.Is(why, errNotListed):
		g.show(w, r, notListedByProxy, wayBack(r))
	case !hasSignedOut && !errors.Is(why, errNotSignedIn):
		g.showUnchecked(w, r, why)
	case canUseProvider && r.URL.Path == signInPath:
		g.oidc.begin(w, r, hasSignedOut || r.URL.Query().Has(anewParameter))
	case hasSignedOut:
		// The provider still knows this browser, and would send it straight back signed in.
		g.show(w, r, signedOut, wayBack(r))
	case r.URL.Path == signedOutPath, jar.mark(r) == markEnded:
		jar.setMark(w, r, markEnded)
		g.show(w, r, sessionEnded, wayBack(r))
	case canUseProvider:
		g.oidc.begin(w, r, false)
	default:
		g.show(w, r, notSignedIn, wayBack(r))
	}
}

// identify says who sent a request, or why they are not let in.
func (g *Gate) identify(ctx context.Context, r *http.Request, check signOutCheck) (Person, error) {
	if token, found := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer "); found && matchesSecret(token, g.token()) {
		return Person{Admin: true}, nil
	}
	if name, groups := g.config.Proxy.vouchesFor(r); name != "" {
		person, admitted := g.config.admit(name, identity{names: []string{name}, groups: groups})
		if !admitted {
			return Person{}, errNotListed
		}
		person.SignOutURL = g.config.Proxy.SignOutURL
		return person, nil
	}
	current, err := g.checkSession(ctx, r, check)
	if err != nil {
		return Person{}, err
	}
	current.HasSession = true
	return current.Person, nil
}

// cookies returns the cookies of the token as it is now.
func (g *Gate) cookies() *cookies { return newCookies(g.config, g.token(), g.public.Scheme == "https") }

// asksForPage reports whether a browser is opening a page, and so can be sent off to sign in. A script cannot.
func asksForPage(r *http.Request) bool { return r.Method == http.MethodGet && acceptsHTML(r) }

func acceptsHTML(r *http.Request) bool { return strings.Contains(r.Header.Get("Accept"), "text/html") }

func isSignInPage(r *http.Request) bool {
	return r.URL.Path == signInPath || r.URL.Path == signedOutPath
}

// wayBack returns the path that a request should lead to once its browser has signed in.
func wayBack(r *http.Request) string {
	switch {
	case isSignInPage(r):
		return r.URL.Query().Get(backParameter)
	case r.Method != http.MethodGet:
		return "/"
	}
	return withoutToken(r.URL)
}

// redirect sends a browser to a path on this site.
func redirect(w http.ResponseWriter, r *http.Request, path string) {
	http.Redirect(w, r, LocalPath(path), http.StatusSeeOther) //nolint:gosec // LocalPath keeps it on this site.
}
