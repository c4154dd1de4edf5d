package signin_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/toolspan/toolspan/internal/ui/signin"
)

const (
	token       = "the-token-of-the-page"
	proxySecret = "the-secret-of-the-proxy"
	local       = "http://127.0.0.1:8031"
	public      = "https://toolspan.example"
	day         = 24 * time.Hour
)

var whoIsLooking = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
	person := signin.PersonOf(r.Context())
	role := "viewer"
	if person.Admin {
		role = "admin"
	}
	fmt.Fprintf(w, "%s %q", role, person.Name)
})

// send makes a request through a gate, to a page that says who is looking. The headers are pairs of a name and a value.
func send(gate *signin.Gate, method, address string, headers ...string) *httptest.ResponseRecorder {
	request := httptest.NewRequest(method, address, nil) //nolint:noctx // It never leaves the process.
	for i := 0; i < len(headers); i += 2 {
		if headers[i] == "Host" {
			request.Host = headers[i+1]
		} else {
			request.Header.Add(headers[i], headers[i+1])
		}
	}
	response := httptest.NewRecorder()
	gate.Guard(whoIsLooking).ServeHTTP(response, request)
	return response
}

func get(gate *signin.Gate, address string, headers ...string) *httptest.ResponseRecorder {
	return send(gate, http.MethodGet, address, headers...)
}

// lastCookie returns the cookie that a response sets last.
func lastCookie(t *testing.T, response *httptest.ResponseRecorder) *http.Cookie {
	t.Helper()
	lines := response.Header().Values("Set-Cookie")
	require.NotEmpty(t, lines, "the response sets no cookie: %s", response.Body)
	cookie, err := http.ParseSetCookie(lines[len(lines)-1])
	require.NoError(t, err)
	return cookie
}

// cookieHeader returns the Cookie header that a browser would send after a response.
func cookieHeader(t *testing.T, response *httptest.ResponseRecorder) string {
	t.Helper()
	cookie := lastCookie(t, response)
	return cookie.Name + "=" + cookie.Value
}

// memory stands in for the store's sign-outs, whose own tests run on ClickHouse.
type memory struct {
	until sync.Map
	away  atomic.Bool
}

func (m *memory) Add(_ context.Context, session string, until time.Time) error {
	m.until.Store(session, until)
	return m.err()
}

func (m *memory) Has(_ context.Context, session string) (bool, error) {
	if until, found := m.until.Load(session); found && until.(time.Time).After(time.Now()) {
		return true, nil
	}
	return false, m.err()
}

func (m *memory) HadLately(ctx context.Context, session string) (bool, error) {
	return m.Has(ctx, session)
}

func (m *memory) err() error {
	if m.away.Load() {
		return errors.New("the store is away")
	}
	return nil
}

func settings(config signin.Config, token, publicURL string) signin.Settings {
	return signin.Settings{Config: config, Token: func() string { return token }, PublicURL: publicURL, SignOuts: &memory{}, Logger: zap.NewNop()}
}

func newGate(config signin.Config, token, publicURL string) *signin.Gate {
	return signin.NewGate(settings(config, token, publicURL))
}

func tokenGate() *signin.Gate { return newGate(signin.Config{}, token, "") }

func TestOnlyTheTokenOpensThePage(t *testing.T) {
	for _, c := range []struct {
		name, path, authorization string
		want                      int
	}{
		{name: "the bearer token", path: "/", authorization: "Bearer " + token, want: http.StatusOK},
		{name: "the token in a link", path: "/?token=" + token, want: http.StatusSeeOther},
		{name: "the health check", path: "/healthz", want: http.StatusOK},
		{name: "nothing", path: "/", want: http.StatusUnauthorized},
		{name: "a path below the health check", path: "/healthz/calls", want: http.StatusUnauthorized},
		{name: "a wrong token", path: "/?token=wrong", want: http.StatusUnauthorized},
		{name: "an empty token", path: "/?token=", want: http.StatusUnauthorized},
		{name: "a part of the token", path: "/", authorization: "Bearer " + token[:16], want: http.StatusUnauthorized},
		{name: "another scheme", path: "/", authorization: "Basic " + token, want: http.StatusUnauthorized},
		{name: "the callback without OIDC", path: "/signin/callback", want: http.StatusUnauthorized},
	} {
		t.Run(c.name, func(t *testing.T) {
			assert.Equal(t, c.want, get(tokenGate(), local+c.path, "Authorization", c.authorization).Code)
		})
	}
}

func TestAGateWithNoTokenStaysShut(t *testing.T) {
	gate := newGate(signin.Config{}, "", "")
	assert.Equal(t, http.StatusUnauthorized, get(gate, local+"/?token=", "Authorization", "Bearer ").Code)
	cookie := cookieHeader(t, get(gate, local+"/?token="+gate.OneTimeToken()))
	assert.Equal(t, http.StatusUnauthorized, get(gate, local, "Cookie", cookie).Code, "with no secret, it signs no cookie")
}

func TestALinkLeadsOnWithoutItsToken(t *testing.T) {
	for _, c := range []struct{ link, want string }{
		{link: "/?token=" + token, want: "/"},
		{link: "/calls?tool=a+b&token=" + token, want: "/calls?tool=a+b"},
		{link: "//other.example/?token=" + token, want: "/"},
	} {
		assert.Equal(t, c.want, get(tokenGate(), local+c.link).Header().Get("Location"), c.link)
	}
}

func TestAOneTimeTokenWorksOnce(t *testing.T) {
	gate := tokenGate()
	earlier := gate.OneTimeToken()
	oneTime := gate.OneTimeToken()
	assert.Equal(t, http.StatusUnauthorized, get(gate, local+"/?token="+earlier).Code)
	assert.Equal(t, http.StatusUnauthorized, get(gate, local, "Authorization", "Bearer "+oneTime).Code)
	// A request that is refused for coming from another site does not use it up.
	assert.Equal(t, http.StatusForbidden, get(gate, local+"/?token="+oneTime, "Origin", "https://other.example").Code)

	cookie := cookieHeader(t, get(gate, local+"/?token="+oneTime))
	assert.Equal(t, `admin ""`, get(gate, local, "Cookie", cookie).Body.String())
	assert.Equal(t, http.StatusUnauthorized, get(gate, local+"/?token="+oneTime).Code)
	assert.Equal(t, http.StatusSeeOther, get(gate, local+"/?token="+token).Code)
}

func TestTheSessionCookieIsKeptFromScriptsAndOtherSites(t *testing.T) {
	cookie := lastCookie(t, get(tokenGate(), local+"/?token="+token))
	// The name comes from the key, so another name means that an upgrade would sign everyone out.
	assert.Equal(t, "toolspan_dd32b5e4", cookie.Name)
	assert.Equal(t, "/", cookie.Path)
	assert.True(t, cookie.HttpOnly)
	assert.Equal(t, http.SameSiteLaxMode, cookie.SameSite)
	assert.Equal(t, 30*day, time.Duration(cookie.MaxAge)*time.Second)
}

func TestTheSessionCookieIsSecureWhereThereIsTLS(t *testing.T) {
	for _, c := range []struct {
		name, address, publicURL string
		want                     bool
	}{
		{name: "on loopback", address: local, want: false},
		{name: "with TLS of its own", address: "https://127.0.0.1:8031", want: true},
		{name: "behind a proxy with TLS", address: local, publicURL: public, want: true},
	} {
		gate := newGate(signin.Config{}, token, c.publicURL)
		assert.Equal(t, c.want, lastCookie(t, get(gate, c.address+"/?token="+token)).Secure, c.name)
	}
}

func TestASessionHoldsOnlyAsItWasIssued(t *testing.T) {
	cookie := cookieHeader(t, get(tokenGate(), local+"/?token="+token))
	assert.Equal(t, http.StatusOK, status(tokenGate(), cookie), "after a restart")
	assert.Equal(t, http.StatusUnauthorized, status(tokenGate(), cookie[:len(cookie)-8]), "with its signature cut")
	assert.Equal(t, http.StatusUnauthorized, status(newGate(signin.Config{}, "another-"+token, ""), cookie), "with a new token")
	assert.Equal(t, http.StatusUnauthorized, status(newGate(proxyConfig(), token, ""), cookie), "with new lists")
}

func TestTheTokensSessionLastsThirtyDays(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gate := tokenGate()
		cookie := cookieHeader(t, get(gate, local+"/?token="+token))
		time.Sleep(30*day - time.Second)
		assert.Equal(t, http.StatusOK, get(gate, local, "Cookie", cookie).Code)
		time.Sleep(time.Second)
		assert.Equal(t, http.StatusUnauthorized, get(gate, local, "Cookie", cookie).Code)
	})
}

func TestSigningOutTakesAPost(t *testing.T) {
	gate := tokenGate()
	signedIn := get(gate, local+"/?token="+token)
	cookie := cookieHeader(t, signedIn)
	assert.Empty(t, get(gate, local+"/signout", "Cookie", cookie).Header().Get("Set-Cookie"))

	removal := lastCookie(t, send(gate, http.MethodPost, local+"/signout", "Cookie", cookie))
	assert.Equal(t, lastCookie(t, signedIn).Name, removal.Name)
	assert.Empty(t, removal.Value)
	assert.Negative(t, removal.MaxAge)
}

func proxyConfig() signin.Config {
	return signin.Config{
		Proxy:   signin.ProxyConfig{UserHeader: "X-User", GroupsHeader: "X-Groups", Secret: proxySecret},
		Admins:  []string{"kim", "group:platform"},
		Viewers: []string{"sales", "group:support"},
	}
}

func TestAProxyNamesPeopleAndTheListsGiveTheirRoles(t *testing.T) {
	const notListed = "You have no access. You are signed in, but not among this toolspan's admins or viewers.\n"
	for _, c := range []struct {
		name, user string
		groups     []string
		want       string
	}{
		{name: "an admin", user: "kim", want: `admin "kim"`},
		{name: "an admin in capitals", user: "KIM", want: `admin "KIM"`},
		{name: "a viewer", user: "sales", want: `viewer "sales"`},
		{name: "a group in a list", user: "ann", groups: []string{"staff, platform"}, want: `admin "ann"`},
		{name: "a group in a second header", user: "ann", groups: []string{"staff", "support"}, want: `viewer "ann"`},
		{name: "someone on both lists", user: "sales", groups: []string{"platform"}, want: `admin "sales"`},
		{name: "a stranger", user: "ann", want: notListed},
		{name: "a look-alike with the Kelvin sign", user: "\u212Aim", want: notListed},
		{name: "a longer group", user: "ann", groups: []string{"platforms"}, want: notListed},
		{name: "a user named like a group's entry", user: "group:platform", want: notListed},
		{name: "a group named like a user", user: "ann", groups: []string{"kim"}, want: notListed},
	} {
		t.Run(c.name, func(t *testing.T) {
			headers := []string{"Toolspan-Proxy-Secret", proxySecret, "X-User", c.user}
			for _, groups := range c.groups {
				headers = append(headers, "X-Groups", groups)
			}
			response := get(newGate(proxyConfig(), token, ""), local, headers...)
			assert.Equal(t, c.want, response.Body.String())
			assert.Equal(t, c.want == notListed, response.Code == http.StatusForbidden)
		})
	}
}

func TestAProxysHeadersNeedItsSecretAndAUser(t *testing.T) {
	config := proxyConfig()
	config.Viewers = []string{"*"}
	gate := newGate(config, token, "")
	assert.Equal(t, `viewer "ann"`, get(gate, local, "X-User", "ann", "Toolspan-Proxy-Secret", proxySecret).Body.String())
	assert.Equal(t, http.StatusUnauthorized, get(gate, local, "X-User", "kim").Code)
	assert.Equal(t, http.StatusUnauthorized, get(gate, local, "X-User", "kim", "Toolspan-Proxy-Secret", "wrong").Code)
	assert.Equal(t, http.StatusUnauthorized, get(gate, local, "X-Groups", "platform", "Toolspan-Proxy-Secret", proxySecret).Code)
}
