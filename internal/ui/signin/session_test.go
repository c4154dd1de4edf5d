package signin_test

import (
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/oauth2-proxy/mockoidc"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolspan/toolspan/internal/ui/signin"
)

// browser keeps the cookies that a gate sets. It follows no redirect by itself.
type browser struct {
	t    *testing.T
	gate *signin.Gate
	jar  *cookiejar.Jar
}

var publicURL, _ = url.Parse(public)

func newBrowser(t *testing.T, gate *signin.Gate) *browser {
	jar, err := cookiejar.New(nil)
	require.NoError(t, err)
	return &browser{t: t, gate: gate, jar: jar}
}

// cookies returns the Cookie header that it would send now.
func (b *browser) cookies() string {
	var pairs []string
	for _, cookie := range b.jar.Cookies(publicURL) {
		pairs = append(pairs, cookie.String())
	}
	return strings.Join(pairs, "; ")
}

func (b *browser) send(method, path string, form url.Values) *httptest.ResponseRecorder {
	request := httptest.NewRequestWithContext(b.t.Context(), method, public+path, strings.NewReader(form.Encode()))
	request.Header = http.Header{"Accept": {"text/html"}, "Cookie": {b.cookies()}, "Content-Type": {"application/x-www-form-urlencoded"}}
	response := httptest.NewRecorder()
	b.gate.Guard(whoIsLooking).ServeHTTP(response, request)
	b.jar.SetCookies(publicURL, response.Result().Cookies())
	return response
}

func (b *browser) open(path string) *httptest.ResponseRecorder {
	return b.send(http.MethodGet, path, nil)
}

func (b *browser) signOut() *httptest.ResponseRecorder {
	return b.send(http.MethodPost, "/signout", nil)
}

func (b *browser) isIn() bool { return b.open("/session").Code == http.StatusNoContent }

// signInAt follows a redirect to the provider, and comes back from there as a user.
func (b *browser) signInAt(issuer *mockoidc.MockOIDC, sent *httptest.ResponseRecorder, user mockoidc.User) *httptest.ResponseRecorder {
	provider, err := sent.Result().Location()
	require.NoError(b.t, err)
	return b.open(strings.TrimPrefix((&visit{provider: provider}).signIn(b.t, issuer, user), public))
}

func status(gate *signin.Gate, cookies string) int {
	return get(gate, local+"/calls.csv", "Cookie", cookies).Code
}

func TestSigningOutEndsEveryCookieOfThatBrowserAndNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		shared := settings(signin.Config{}, token, public)
		here, elsewhere := signin.NewGate(shared), signin.NewGate(shared)
		b, other := newBrowser(t, here), newBrowser(t, here)
		other.open("/?token=" + token)
		b.open("/?token=" + token)
		first := b.cookies()
		time.Sleep(day)
		b.open("/?token=" + token)
		second := b.cookies()
		require.Equal(t, http.StatusOK, status(elsewhere, first))

		send(here, http.MethodPost, public+"/signout", "Cookie", first)
		assert.Equal(t, http.StatusUnauthorized, status(here, first))
		assert.Equal(t, http.StatusUnauthorized, status(elsewhere, second))
		assert.True(t, other.isIn())
		time.Sleep(30*day - time.Second)
		assert.Equal(t, http.StatusUnauthorized, status(here, second), "in the last second of the later cookie")
	})
}

func TestASessionThatCannotBeCheckedIsRefusedAndCanStillEnd(t *testing.T) {
	store := &memory{}
	withStore := settings(signin.Config{}, token, public)
	withStore.SignOuts = store
	b := newBrowser(t, signin.NewGate(withStore))
	b.open("/?token=" + token)
	cookies := b.cookies()
	store.away.Store(true)
	assert.Equal(t, http.StatusBadGateway, status(b.gate, cookies))
	assert.Contains(t, b.open("/calls").Body.String(), `href="/calls">Try again`)
	assert.Equal(t, "5", b.open("/calls").Header().Get("Refresh"))

	assert.Contains(t, b.signOut().Body.String(), "that is not saved")
	store.away.Store(false)
	assert.Equal(t, http.StatusUnauthorized, status(b.gate, cookies))
}

func TestAfterSigningOutALinkNeedsAClick(t *testing.T) {
	b := newBrowser(t, newGate(signin.Config{}, token, public))
	confirm := func() *httptest.ResponseRecorder {
		return b.send(http.MethodPost, "/signin", url.Values{"back": {"/calls"}})
	}
	b.open("/?token=" + token)
	b.signOut()
	assert.Equal(t, http.StatusUnauthorized, confirm().Code, "with no link")

	assert.Equal(t, "/calls", b.open("/calls?token="+token).Header().Get("Location"))
	assert.False(t, b.isIn())
	assert.Contains(t, b.open("/calls").Body.String(), `id="confirm"`)
	assert.Equal(t, "/calls", confirm().Header().Get("Location"))
	assert.True(t, b.isIn())

	b.signOut()
	assert.Equal(t, http.StatusUnauthorized, confirm().Code, "the link is used up")
	b.open("/?token=" + b.gate.OneTimeToken())
	assert.True(t, b.isIn(), "no history can hold a one-time token that works")
}

func TestTheTokenCanBeTyped(t *testing.T) {
	b := newBrowser(t, newGate(signin.Config{}, token, public))
	assert.Contains(t, b.open("/calls?token=wrong").Body.String(), `name="back" value="/calls"`)
	assert.Equal(t, http.StatusUnauthorized, b.send(http.MethodPost, "/signin", url.Values{"token": {"wrong"}}).Code)
	response := b.send(http.MethodPost, "/signin", url.Values{"token": {token + "\n"}, "back": {"//other.example"}})
	assert.Equal(t, "/", response.Header().Get("Location"))
	assert.True(t, b.isIn())
}

func TestAfterSigningOutTheProviderMustAskAgain(t *testing.T) {
	issuer := startIssuer(t)
	config := oidcConfig(issuer)
	b := newBrowser(t, newGate(config, token, public))
	sent := b.open("/calls")
	assert.NotContains(t, sent.Header().Get("Location"), "prompt")
	b.signInAt(issuer, sent, kim())
	require.True(t, b.isIn())
	b.signOut()

	assert.Contains(t, b.open("/calls").Body.String(), "You are signed out")
	assert.Equal(t, http.StatusBadRequest, b.signInAt(issuer, sent, kim()).Code, "going back to the provider's page")
	config.Viewers = nil
	b.gate = newGate(config, token, public)
	assert.Contains(t, b.open("/calls").Body.String(), "You are signed out", "with new lists")

	sent = b.open("/signin?back=/tools")
	assert.Contains(t, sent.Header().Get("Location"), "prompt=login")
	assert.Equal(t, "/tools", b.signInAt(issuer, sent, kim()).Header().Get("Location"))
	assert.True(t, b.isIn())
}

func TestABrowserThatWasToldOfItsSessionsEndWaitsForAClick(t *testing.T) {
	b := newBrowser(t, newGate(oidcConfig(startIssuer(t)), token, public))
	assert.Contains(t, b.open("/signedout?back=/calls").Body.String(), "has expired")
	assert.Contains(t, b.open("/calls").Body.String(), "has expired")
	assert.Equal(t, http.StatusFound, b.open("/signin").Code)
}

func TestReplacingTheTokenSignsOutThoseWhoCameInByIt(t *testing.T) {
	issuer := startIssuer(t)
	for name, config := range map[string]signin.Config{"alone": {}, "with OIDC": oidcConfig(issuer), "with a proxy": proxyConfig()} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "page.token")
			replace := func(text string) { require.NoError(t, os.WriteFile(path, []byte(text), 0o600)) }
			replace(token)
			inFile := settings(config, "", public)
			inFile.Token = signin.TokenIn(path)
			gate := signin.NewGate(inFile)
			holder, person := newBrowser(t, gate), newBrowser(t, gate)
			holder.open("/?token=" + token)
			require.True(t, holder.isIn())
			hasOIDC := config.OIDC.Issuer != ""
			if hasOIDC {
				person.signInAt(issuer, person.open("/"), kim())
			}
			for _, text := range []string{"", "short", "another-" + token} {
				replace(text)
				assert.Equal(t, http.StatusUnauthorized, status(gate, holder.cookies()), text)
				assert.Equal(t, len(text) < 16, strings.Contains(holder.open("/signedout").Body.String(), "holds no token"), text)
				assert.Equal(t, hasOIDC, person.isIn(), text)
				assert.Equal(t, len(text) > 16, get(gate, public, "Authorization", "Bearer "+text).Code == http.StatusOK, text)
			}
		})
	}
}

func TestARunningRequestEndsWithItsSession(t *testing.T) {
	for _, c := range []struct {
		name string
		// end ends the session a moment after the request has begun, and the request must then end within the delay.
		end   func(b *browser, shared signin.Settings, current *atomic.Value)
		delay time.Duration
	}{
		{name: "signed out here", end: func(b *browser, _ signin.Settings, _ *atomic.Value) { b.signOut() }},
		{name: "signed out elsewhere", delay: time.Second, end: func(b *browser, shared signin.Settings, _ *atomic.Value) {
			b.gate = signin.NewGate(shared)
			b.signOut()
		}},
		{name: "a new token", delay: time.Second, end: func(_ *browser, _ signin.Settings, current *atomic.Value) { current.Store("another-" + token) }},
		{name: "expired", delay: time.Minute, end: func(*browser, signin.Settings, *atomic.Value) {}},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var current atomic.Value
				current.Store(token)
				shared := settings(signin.Config{}, "", public)
				shared.Token = func() string { return current.Load().(string) }
				b := newBrowser(t, signin.NewGate(shared))
				b.open("/?token=" + token)
				time.Sleep(30*day - time.Minute)
				request := httptest.NewRequestWithContext(t.Context(), http.MethodGet, public+"/live", nil)
				request.Header.Set("Cookie", b.cookies())
				ended := make(chan struct{})
				feed := b.gate.Guard(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
					<-r.Context().Done()
					close(ended)
				}))
				go feed.ServeHTTP(httptest.NewRecorder(), request)

				time.Sleep(2500 * time.Millisecond)
				synctest.Wait()
				began := time.Now()
				select {
				case <-ended:
					require.Fail(t, "it ended while its session held")
				default:
				}
				c.end(b, shared, &current)
				<-ended
				assert.LessOrEqual(t, time.Since(began), c.delay)
			})
		})
	}
}

func TestSigningOutBreaksOffADownload(t *testing.T) {
	for name, http2 := range map[string]bool{"HTTP/1.1": false, "HTTP/2": true} {
		t.Run(name, func(t *testing.T) {
			gate := tokenGate()
			cookie := cookieHeader(t, get(gate, local+"/?token="+token))
			stopped := make(chan struct{})
			// This download has all that it sends, and so never looks at its context.
			server := httptest.NewUnstartedServer(gate.Guard(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				defer close(stopped)
				for err := error(nil); err == nil; {
					_, err = w.Write(make([]byte, 1<<16))
				}
			})))
			server.EnableHTTP2 = http2
			server.StartTLS()
			defer server.Close()
			request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, server.URL, nil)
			require.NoError(t, err)
			request.Header.Set("Cookie", cookie)
			response, err := server.Client().Do(request)
			require.NoError(t, err)
			defer response.Body.Close()

			send(gate, http.MethodPost, local+"/signout", "Cookie", cookie)
			select {
			case <-stopped:
			case <-time.After(time.Minute):
				require.Fail(t, "the download goes on")
			}
			_, err = io.Copy(io.Discard, response.Body)
			assert.Error(t, err, "a file that is cut short must not look whole")
		})
	}
}
