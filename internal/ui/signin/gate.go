// Package signin decides who may see the page: the holder of its token, or people who sign in with OIDC or through a proxy.
package signin

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/gorilla/securecookie"

	"github.com/toolspan/toolspan/internal/base/loopback"
)

// Person is who is looking. The holder of the token is an admin with no name.
type Person struct {
	Name  string
	Admin bool
}

type personKey struct{}

// PersonOf returns who a Gate has let in.
func PersonOf(ctx context.Context) Person {
	person, _ := ctx.Value(personKey{}).(Person)
	return person
}

const (
	tokenSession  = 30 * 24 * time.Hour
	personSession = 12 * time.Hour
)

// Gate stands in front of the page.
type Gate struct {
	config  Config
	token   string
	public  *url.URL
	cookies *securecookie.SecureCookie
	// cookie is named for its token, since browsers share cookies between the ports of a host.
	cookie string
	once   atomic.Pointer[string]
	oidc   *openID
}

// LoadToken returns the token in a file, which it creates the first time.
func LoadToken(path string) (string, error) {
	saved, err := os.ReadFile(path)
	if token := strings.TrimSpace(string(saved)); len(token) >= 16 {
		return token, nil
	} else if token != "" {
		return "", fmt.Errorf("the token in %s must have at least 16 characters", path)
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	token := rand.Text()
	return token, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(token+"\n"), 0o600))
}

// NewGate returns a gate. PublicURL is where people reach the page, if not on this machine.
func NewGate(config Config, token, publicURL string) *Gate {
	// Collectors behind one address share a client secret, and so accept each other's cookies.
	// A change to who is let in ends every session.
	secret := token
	if config.OIDC.ClientSecret != "" {
		secret = string(config.OIDC.ClientSecret)
	}
	key := sha256.Sum256(fmt.Append(nil, "toolspan cookies ", secret, config.Admins, config.Viewers))
	name := sha256.Sum256(key[:])
	g := &Gate{config: config, token: token, cookies: securecookie.New(key[:], nil).MaxAge(int(tokenSession.Seconds())), cookie: fmt.Sprintf("toolspan_%x", name[:4])}
	g.cookies.SetSerializer(securecookie.JSONEncoder{})
	if g.public, _ = url.Parse(publicURL); config.OIDC.Issuer != "" {
		g.oidc = &openID{gate: g}
	}
	return g
}

// OneTimeToken returns a token that works once, for a command line that other users can read.
func (g *Gate) OneTimeToken() string {
	token := rand.Text()
	g.once.Store(&token)
	return token
}

func same(a, b string) bool { return b != "" && subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }

type session struct {
	Person
	Until int64
}

// Guard lets through only the requests of people who may look, and /healthz.
func (g *Gate) Guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/healthz" {
			fmt.Fprintln(w, "ok")
			return
		}
		if problem := g.foreign(r); problem != "" {
			http.Error(w, problem, http.StatusForbidden)
			return
		}
		person, known := g.identify(r)
		switch query := r.URL.Query(); {
		case query.Has("token") && g.takesToken(query.Get("token")):
			query.Del("token")
			g.admit(w, r, Person{Admin: true}, tokenSession, strings.TrimSuffix(r.URL.EscapedPath()+"?"+query.Encode(), "?"))
		case g.oidc != nil && r.URL.Path == callbackPath:
			g.oidc.finish(w, r)
		case known && r.URL.Path == "/signout" && r.Method == http.MethodPost:
			g.setCookie(w, r, g.cookie, "", -time.Second)
			fmt.Fprintln(w, "You are signed out.")
		case known:
			next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), personKey{}, person)))
		case person.Name != "":
			http.Error(w, notListed, http.StatusForbidden)
		case g.oidc != nil && r.Method == http.MethodGet && strings.Contains(r.Header.Get("Accept"), "text/html"):
			g.oidc.begin(w, r)
		default:
			http.Error(w, "Open the link that toolspan serve printed when it started. It ends in ?token=…", http.StatusUnauthorized)
		}
	})
}

const notListed = "You are signed in, but not among this toolspan's admins or viewers."

// foreign says what is wrong with a request that another site may have caused.
func (g *Gate) foreign(r *http.Request) string {
	// Only a name can be pointed at this machine by someone else's DNS.
	host := (&url.URL{Host: r.Host}).Hostname()
	if !loopback.Is(host) && net.ParseIP(host) == nil && !strings.EqualFold(host, g.public.Hostname()) {
		return "The Host header names another site. If that name is this page's, give it with --public-url."
	}
	if origin := r.Header.Get("Origin"); origin != "" {
		if from, err := url.Parse(origin); err != nil || from.Host == "" || !strings.EqualFold(from.Host, r.Host) && !strings.EqualFold(from.Host, g.public.Host) {
			return "Another site cannot use this page."
		}
	}
	if site := r.Header.Get("Sec-Fetch-Site"); (site == "cross-site" || site == "same-site") && (r.Method != http.MethodGet || r.Header.Get("Sec-Fetch-Dest") != "document") {
		return "Another site can only link to this page."
	}
	return ""
}

func (g *Gate) takesToken(token string) bool {
	if once := g.once.Load(); once != nil && same(token, *once) {
		return g.once.CompareAndSwap(once, nil)
	}
	return same(token, g.token)
}

func (g *Gate) identify(r *http.Request) (person Person, admitted bool) {
	if token, found := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer "); found && same(token, g.token) {
		return Person{Admin: true}, true
	}
	if proxy := g.config.Proxy; proxy.UserHeader != "" && same(r.Header.Get(proxySecretHeader), string(proxy.Secret)) && r.Header.Get(proxy.UserHeader) != "" {
		return g.config.role(r.Header.Get(proxy.UserHeader), strings.Split(strings.Join(r.Header.Values(proxy.GroupsHeader), ","), ","))
	}
	var s session
	if cookie, err := r.Cookie(g.cookie); err == nil && g.cookies.Decode(g.cookie, cookie.Value, &s) == nil && s.Until > time.Now().Unix() {
		return s.Person, true
	}
	return Person{}, false
}

func (g *Gate) admit(w http.ResponseWriter, r *http.Request, person Person, lasting time.Duration, back string) {
	value, _ := g.cookies.Encode(g.cookie, session{person, time.Now().Add(lasting).Unix()}) // it is short, and JSON
	g.setCookie(w, r, g.cookie, value, lasting)
	http.Redirect(w, r, LocalPath(back), http.StatusSeeOther) //nolint:gosec // it stays on this site
}

func (g *Gate) setCookie(w http.ResponseWriter, r *http.Request, name, value string, lasting time.Duration) {
	http.SetCookie(w, &http.Cookie{ //nolint:gosec // it is Secure wherever there is TLS; loopback has none
		Name: name, Value: value, Path: "/", MaxAge: int(lasting.Seconds()), HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: r.TLS != nil || g.public.Scheme == "https",
	})
}

// LocalPath returns an address on this site to redirect to: the given one, or else the first page.
func LocalPath(path string) string {
	if !strings.HasPrefix(path, "/") || strings.HasPrefix(path, "//") || slices.ContainsFunc([]byte(path), func(b byte) bool { return b == '\\' || b <= ' ' }) {
		return "/"
	}
	return path
}
