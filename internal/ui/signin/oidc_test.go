package signin_test

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/oauth2-proxy/mockoidc"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/config/configopaque"

	"github.com/toolspan/toolspan/internal/ui/signin"
)

// startIssuer runs an OpenID provider on loopback for as long as the test.
func startIssuer(t *testing.T) *mockoidc.MockOIDC {
	t.Helper()
	key, err := mockoidc.DefaultKeypair()
	require.NoError(t, err)
	issuer, err := mockoidc.NewServer(key.PrivateKey)
	require.NoError(t, err)
	require.NoError(t, issuer.AddMiddleware(closeConnections))
	server := httptest.NewUnstartedServer(nil) // It only lends its listener.
	require.NoError(t, issuer.Start(server.Listener, nil))
	t.Cleanup(func() { assert.NoError(t, issuer.Shutdown()) })
	return issuer
}

// closeConnections keeps a client from holding an idle connection, which would stop the clock of a synctest bubble.
func closeConnections(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Connection", "close")
		next.ServeHTTP(w, r)
	})
}

func oidcConfig(issuer *mockoidc.MockOIDC) signin.Config {
	return signin.Config{
		OIDC:    signin.OIDCConfig{Issuer: issuer.Issuer(), ClientID: issuer.ClientID, ClientSecret: configopaque.String(issuer.ClientSecret)},
		Admins:  []string{"kim"},
		Viewers: []string{"sales", "id-7"},
	}
}

// visit is a browser on its way to the provider and back.
type visit struct {
	// provider is where the gate has sent it, and cookie is what the gate has left with it.
	provider *url.URL
	cookie   string
}

func openPage(t *testing.T, gate *signin.Gate, path string) *visit {
	t.Helper()
	response := get(gate, public+path, "Accept", "text/html")
	require.Equal(t, http.StatusFound, response.Code, response.Body)
	provider, err := url.Parse(response.Header().Get("Location"))
	require.NoError(t, err)
	return &visit{provider: provider, cookie: cookieHeader(t, response)}
}

// signIn has the provider accept a user, and returns the callback to which it sends the browser.
func (v *visit) signIn(t *testing.T, issuer *mockoidc.MockOIDC, user *mockoidc.MockUser) string {
	t.Helper()
	issuer.QueueUser(user)
	response := httptest.NewRecorder()
	issuer.Authorize(response, httptest.NewRequestWithContext(t.Context(), http.MethodGet, v.provider.String(), nil))
	require.Equal(t, http.StatusFound, response.Code, response.Body)
	return response.Header().Get("Location")
}

// comeBack follows the provider's redirect, which the browser marks as a link from another site.
func (v *visit) comeBack(gate *signin.Gate, callback string) *httptest.ResponseRecorder {
	return get(gate, callback, "Cookie", v.cookie, "Sec-Fetch-Site", "cross-site", "Sec-Fetch-Dest", "document")
}

func kim() *mockoidc.MockUser { return &mockoidc.MockUser{Subject: "id-1", PreferredUsername: "kim"} }

func TestPeopleSignInAndReturnToTheirPage(t *testing.T) {
	issuer := startIssuer(t)
	for _, c := range []struct {
		name, userClaim string
		user            *mockoidc.MockUser
		want            string
	}{
		{name: "an admin", user: kim(), want: `admin "kim"`},
		{name: "a viewer", user: &mockoidc.MockUser{Subject: "id-2", PreferredUsername: "sales"}, want: `viewer "sales"`},
		{name: "someone with only a subject", user: &mockoidc.MockUser{Subject: "id-7"}, want: `viewer "id-7"`},
		{name: "a chosen claim", userClaim: "sub", user: &mockoidc.MockUser{Subject: "id-7", PreferredUsername: "kim"}, want: `viewer "id-7"`},
	} {
		t.Run(c.name, func(t *testing.T) {
			config := oidcConfig(issuer)
			config.OIDC.UserClaim = c.userClaim
			gate := signin.NewGate(config, token, public)
			visit := openPage(t, gate, "/calls?tool=search")
			assert.Equal(t, public+"/signin/callback", visit.provider.Query().Get("redirect_uri"))
			assert.Equal(t, "S256", visit.provider.Query().Get("code_challenge_method"))

			response := visit.comeBack(gate, visit.signIn(t, issuer, c.user))
			assert.Equal(t, "/calls?tool=search", response.Header().Get("Location"))
			assert.Equal(t, c.want, get(gate, public, "Cookie", cookieHeader(t, response)).Body.String())
		})
	}
}

func TestCollectorsBehindOneAddressShareSignIns(t *testing.T) {
	issuer := startIssuer(t)
	first := signin.NewGate(oidcConfig(issuer), token, public)
	second := signin.NewGate(oidcConfig(issuer), "another-"+token, public)
	visit := openPage(t, first, "/")
	cookie := cookieHeader(t, visit.comeBack(second, visit.signIn(t, issuer, kim())))
	assert.Equal(t, `admin "kim"`, get(first, public, "Cookie", cookie).Body.String())
}

func TestAnAddressThatIsTooLongOrElsewhereLeadsToTheFirstPage(t *testing.T) {
	issuer := startIssuer(t)
	gate := signin.NewGate(oidcConfig(issuer), token, public)
	for _, path := range []string{"/calls?q=" + strings.Repeat("a", 4000), "//other.example/calls"} {
		visit := openPage(t, gate, path)
		assert.Equal(t, "/", visit.comeBack(gate, visit.signIn(t, issuer, kim())).Header().Get("Location"))
	}
}

func TestASignInThatGoesWrongStartsNoSession(t *testing.T) {
	issuer := startIssuer(t)
	gate := signin.NewGate(oidcConfig(issuer), token, public)
	refused := func(t *testing.T, response *httptest.ResponseRecorder, status int, reason string) {
		t.Helper()
		assert.Equal(t, status, response.Code)
		assert.Contains(t, response.Body.String(), reason)
		for _, line := range response.Header().Values("Set-Cookie") {
			assert.Contains(t, line, "_attempt=;", "it may only remove the attempt's cookie")
		}
	}
	t.Run("a stranger", func(t *testing.T) {
		visit := openPage(t, gate, "/")
		callback := visit.signIn(t, issuer, &mockoidc.MockUser{Subject: "id-9", PreferredUsername: "ann"})
		refused(t, visit.comeBack(gate, callback), http.StatusForbidden, "not among")
	})
	t.Run("a callback in another browser", func(t *testing.T) {
		callback := openPage(t, gate, "/").signIn(t, issuer, kim())
		refused(t, get(gate, callback), http.StatusBadRequest, "not started here")
		refused(t, openPage(t, gate, "/").comeBack(gate, callback), http.StatusBadRequest, "not started here")
	})
	t.Run("a code that was used", func(t *testing.T) {
		visit := openPage(t, gate, "/")
		callback := visit.signIn(t, issuer, kim())
		require.Equal(t, http.StatusSeeOther, visit.comeBack(gate, callback).Code)
		refused(t, visit.comeBack(gate, callback), http.StatusUnauthorized, "did not sign you in")
	})
	t.Run("a token for another attempt", func(t *testing.T) {
		visit := openPage(t, gate, "/")
		query := visit.provider.Query()
		query.Set("nonce", "another")
		visit.provider.RawQuery = query.Encode()
		refused(t, visit.comeBack(gate, visit.signIn(t, issuer, kim())), http.StatusUnauthorized, "did not sign you in")
	})
	t.Run("the provider's refusal", func(t *testing.T) {
		visit := openPage(t, gate, "/")
		callback := public + "/signin/callback?error_description=Account+locked&state=" + visit.provider.Query().Get("state")
		refused(t, visit.comeBack(gate, callback), http.StatusUnauthorized, "Account locked")
	})
}

func TestAnAttemptLastsTenMinutesAndASessionTwelveHours(t *testing.T) {
	issuer := startIssuer(t)
	realNow := time.Now()
	synctest.Test(t, func(t *testing.T) {
		gate := signin.NewGate(oidcConfig(issuer), token, public)
		slow := openPage(t, gate, "/")
		time.Sleep(time.Second)
		prompt := openPage(t, gate, "/")
		time.Sleep(10 * time.Minute)
		assert.Equal(t, http.StatusBadRequest, slow.comeBack(gate, slow.signIn(t, issuer, kim())).Code)

		issuer.FastForward(time.Since(realNow)) // The issuer runs outside the bubble, and must agree with its clock.
		cookie := cookieHeader(t, prompt.comeBack(gate, prompt.signIn(t, issuer, kim())))
		time.Sleep(12*time.Hour - time.Second)
		assert.Equal(t, http.StatusOK, get(gate, public, "Cookie", cookie).Code)
		time.Sleep(time.Second)
		assert.Equal(t, http.StatusUnauthorized, get(gate, public, "Cookie", cookie).Code)
	})
}

func TestOnlyABrowserThatOpensAPageIsSentToTheProvider(t *testing.T) {
	gate := signin.NewGate(oidcConfig(startIssuer(t)), token, public)
	assert.Equal(t, http.StatusUnauthorized, get(gate, public+"/live", "Accept", "text/event-stream").Code)
	assert.Equal(t, http.StatusUnauthorized, send(gate, http.MethodPost, public+"/accept", "Accept", "text/html").Code)
}

func TestAProviderThatIsDownIsAskedAgainLater(t *testing.T) {
	issuer := startIssuer(t)
	issuer.QueueError(&mockoidc.ServerError{Code: http.StatusServiceUnavailable})
	synctest.Test(t, func(t *testing.T) {
		gate := signin.NewGate(oidcConfig(issuer), token, public)
		status := func() int { return get(gate, public, "Accept", "text/html").Code }
		assert.Equal(t, http.StatusBadGateway, status())
		assert.Equal(t, http.StatusBadGateway, status(), "the failure is remembered")
		assert.Equal(t, http.StatusSeeOther, get(gate, public+"/?token="+token).Code, "the token works meanwhile")
		time.Sleep(6 * time.Second)
		assert.Equal(t, http.StatusFound, status())
	})
}
