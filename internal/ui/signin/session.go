package signin

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"time"

	"go.uber.org/zap"
)

// These are how long a session lasts for the holder of the token, and for a person who has signed in with OIDC.
const (
	tokenSession  = 30 * 24 * time.Hour
	personSession = 12 * time.Hour
)

// checkTimeout is how long a request waits to learn whether its session was signed out.
const checkTimeout = 30 * time.Second

// SignOuts are the sessions that were signed out, at any collector that serves the page. It must be safe for concurrent use.
type SignOuts interface {
	// Add must remember a session until a time. After an error, it may forget it at a restart.
	Add(ctx context.Context, session string, until time.Time) error
	Has(ctx context.Context, session string) (bool, error)
	// HadLately is a cheaper Has, which may miss what another collector has added since the clock's last whole second.
	HadLately(ctx context.Context, session string) (bool, error)
}

// signOutCheck is one of the two ways to ask SignOuts.
type signOutCheck func(SignOuts, context.Context, string) (bool, error)

// session is what the session cookie holds.
type session struct {
	Person
	// ID is what signing out ends. Cookies that have none are all ended together.
	ID string
	// Until is in Unix seconds.
	Until int64
}

// checkSession returns the session that a request carries. If it cannot learn whether that was signed out, it returns an error too.
func (g *Gate) checkSession(ctx context.Context, r *http.Request, isSignedOut signOutCheck) (session, error) {
	jar := g.cookies()
	current, found := jar.session(r)
	if !found && jar.mark(r) == markSignedOut {
		return session{}, errSignedOut
	}
	if !found {
		return session{}, errNotSignedIn
	}
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	signedOut, err := isSignedOut(g.signOuts, ctx, current.ID)
	if signedOut {
		return session{}, errSignedOut
	}
	return current, err
}

// startSession signs a person in, and sends their browser on to a path on this site.
func (g *Gate) startSession(w http.ResponseWriter, r *http.Request, person Person, back string) {
	// A browser that signs in twice keeps its id, so that signing out ends its earlier cookie too.
	current, err := g.checkSession(r.Context(), r, SignOuts.Has)
	if errors.Is(err, errNotSignedIn) || errors.Is(err, errSignedOut) {
		current.ID = rand.Text()
	}
	g.cookies().startSession(w, r, current.ID, person)
	redirect(w, r, back)
}

// signOut ends the request's session for every copy of its cookie, and all that runs under it.
func (g *Gate) signOut(w http.ResponseWriter, r *http.Request) {
	jar := g.cookies()
	current, found := jar.session(r)
	jar.signOut(w, r)
	if !found {
		redirect(w, r, signedOutPath)
		return
	}
	// It must hold even if the browser leaves at once, and for as long as any cookie with this id can.
	err := g.signOuts.Add(context.WithoutCancel(r.Context()), current.ID, time.Now().Add(tokenSession))
	g.signedOut.announce()
	if err != nil {
		g.logger.Error("A sign-out is not saved yet", zap.Error(err))
		g.show(w, r, signOutNotSaved, "/")
		return
	}
	redirect(w, r, signedOutPath)
}
