package signin

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/gorilla/securecookie"
)

// These are how long a session lasts for the holder of the token, and for a person who has signed in with OIDC.
const (
	tokenSession  = 30 * 24 * time.Hour
	personSession = 12 * time.Hour
)

// cookies writes and reads the signed cookies in which a browser keeps its session. The server keeps nothing.
type cookies struct {
	codec       *securecookie.SecureCookie
	sessionName string
	// publicTLS says that people reach the page over TLS, even if a proxy ends it before the request arrives here.
	publicTLS bool
}

// session is what the session cookie holds. Until is in Unix seconds.
type session struct {
	Person
	Until int64
}

func newCookies(config Config, token string, public *url.URL) *cookies {
	// Collectors behind one address have tokens of their own but one client secret, so with that they accept each other's cookies.
	secret := token
	if config.OIDC.ClientSecret != "" {
		secret = string(config.OIDC.ClientSecret)
	}
	// The lists are part of the key, so that a change to who is let in ends every session.
	key := sha256.Sum256(fmt.Append(nil, "toolspan cookies ", secret, config.Admins, config.Viewers))
	codec := securecookie.New(key[:], nil)
	codec.MaxAge(int(tokenSession.Seconds()))
	codec.SetSerializer(securecookie.JSONEncoder{})

	// Browsers share cookies between the ports of a host, so two toolspans on one machine need different names.
	fingerprint := sha256.Sum256(key[:])
	return &cookies{codec: codec, sessionName: fmt.Sprintf("toolspan_%x", fingerprint[:4]), publicTLS: public.Scheme == "https"}
}

// startSession signs a person in, and sends their browser on to a path on this site.
func (c *cookies) startSession(w http.ResponseWriter, r *http.Request, person Person, lifetime time.Duration, path string) {
	c.write(w, r, c.sessionName, session{Person: person, Until: time.Now().Add(lifetime).Unix()}, lifetime)
	http.Redirect(w, r, LocalPath(path), http.StatusSeeOther) //nolint:gosec // LocalPath keeps it on this site.
}

// session returns the person whose session a request carries, if it has not run out.
func (c *cookies) session(r *http.Request) (Person, bool) {
	var current session
	if err := c.read(r, c.sessionName, &current); err != nil || current.Until <= time.Now().Unix() {
		return Person{}, false
	}
	return current.Person, true
}

func (c *cookies) endSession(w http.ResponseWriter, r *http.Request) { c.remove(w, r, c.sessionName) }

func (c *cookies) read(r *http.Request, name string, into any) error {
	cookie, err := r.Cookie(name)
	if err != nil {
		return err
	}
	return c.codec.Decode(name, cookie.Value, into)
}

func (c *cookies) write(w http.ResponseWriter, r *http.Request, name string, value any, lifetime time.Duration) {
	signed, _ := c.codec.Encode(name, value) // Only a value that is too long fails, and an empty cookie lets nobody in.
	c.set(w, r, name, signed, int(lifetime.Seconds()))
}

func (c *cookies) remove(w http.ResponseWriter, r *http.Request, name string) {
	const expireNow = -1
	c.set(w, r, name, "", expireNow)
}

func (c *cookies) set(w http.ResponseWriter, r *http.Request, name, value string, maxAge int) {
	http.SetCookie(w, &http.Cookie{ //nolint:gosec // It is Secure wherever there is TLS, and loopback has none.
		Name:     name,
		Value:    value,
		Path:     "/",
		MaxAge:   maxAge,
		HttpOnly: true,
		SameSite: http.SameSiteLaxMode,
		Secure:   r.TLS != nil || c.publicTLS,
	})
}
