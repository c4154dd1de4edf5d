package signin

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
)

const (
	callbackPath = "/signin/callback"
	// attemptLifetime is how long a person may take at the provider.
	attemptLifetime = 10 * time.Minute
	// maxBackLength is the longest address to return to that still fits in a cookie.
	maxBackLength = 1500
)

// openID signs people in with the authorization code flow and PKCE.
type openID struct {
	config      Config
	cookies     *cookies
	callbackURL string
	issuer      Issuer
}

// attempt is a sign-in under way. The browser keeps it in a signed cookie, so any collector behind the address can finish it.
type attempt struct {
	State, Nonce, Verifier string
	// Back is the address that the person first asked for.
	Back string
	// Until is in Unix seconds.
	Until int64
}

// begin sends the browser to the provider.
func (o *openID) begin(w http.ResponseWriter, r *http.Request) {
	provider, err := o.issuer.Provider(r.Context(), o.config.OIDC.Issuer)
	if err != nil {
		providerUnreachable(w, err)
		return
	}
	started := attempt{
		State:    rand.Text(),
		Nonce:    rand.Text(),
		Verifier: oauth2.GenerateVerifier(),
		Back:     r.URL.RequestURI(),
		Until:    time.Now().Add(attemptLifetime).Unix(),
	}
	if len(started.Back) > maxBackLength {
		started.Back = "/"
	}
	o.cookies.write(w, r, o.attemptCookie(), started, attemptLifetime)
	address := o.client(provider).AuthCodeURL(started.State, oidc.Nonce(started.Nonce), oauth2.S256ChallengeOption(started.Verifier))
	http.Redirect(w, r, address, http.StatusFound)
}

// finish takes the browser back from the provider, and starts a session if the person is listed.
func (o *openID) finish(w http.ResponseWriter, r *http.Request) {
	var started attempt
	err := o.cookies.read(r, o.attemptCookie(), &started)
	if err != nil || !matchesSecret(r.FormValue("state"), started.State) || started.Until < time.Now().Unix() {
		http.Error(w, "That sign-in was not started here, or took too long. Open the page again.", http.StatusBadRequest)
		return
	}
	o.cookies.remove(w, r, o.attemptCookie())
	provider, err := o.issuer.Provider(r.Context(), o.config.OIDC.Issuer)
	if err != nil {
		providerUnreachable(w, err)
		return
	}
	claims, err := o.exchange(r.Context(), provider, r.FormValue("code"), started)
	if err != nil {
		http.Error(w, "The provider did not sign you in. "+r.FormValue("error_description"), http.StatusUnauthorized)
		return
	}
	name := cmp.Or(claims.Person(o.config.OIDC.UserClaim), claims.Get("sub").Str)
	person, admitted := o.config.admit(name, claims.Groups())
	if !admitted {
		http.Error(w, notListed, http.StatusForbidden)
		return
	}
	o.cookies.startSession(w, r, person, personSession, started.Back)
}

// exchange trades the provider's code for the claims of an ID token that was issued for this attempt.
func (o *openID) exchange(ctx context.Context, provider *oidc.Provider, code string, started attempt) (Claims, error) {
	tokens, err := o.client(provider).Exchange(ctx, code, oauth2.VerifierOption(started.Verifier))
	if err != nil {
		return Claims{}, err
	}
	idToken, _ := tokens.Extra("id_token").(string) // Verify refuses an empty one.
	claims, err := Verify(ctx, provider, o.config.OIDC.ClientID, idToken)
	if err != nil {
		return Claims{}, err
	}
	if !matchesSecret(claims.Get("nonce").Str, started.Nonce) {
		return Claims{}, errors.New("the ID token belongs to another sign-in")
	}
	return claims, nil
}

func (o *openID) client(provider *oidc.Provider) *oauth2.Config {
	return &oauth2.Config{
		ClientID:     o.config.OIDC.ClientID,
		ClientSecret: string(o.config.OIDC.ClientSecret),
		Endpoint:     provider.Endpoint(),
		RedirectURL:  o.callbackURL,
		Scopes:       []string{oidc.ScopeOpenID, "profile", "email"},
	}
}

func (o *openID) attemptCookie() string { return o.cookies.sessionName + "_attempt" }

func providerUnreachable(w http.ResponseWriter, err error) {
	http.Error(w, "The sign-in provider cannot be reached: "+err.Error(), http.StatusBadGateway)
}
