package signin

import (
	"cmp"
	"crypto/rand"
	"net/http"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
)

const (
	callbackPath = "/signin/callback"
	signInWithin = 10 * time.Minute
)

// openID signs people in with the authorization code flow and PKCE.
type openID struct {
	gate   *Gate
	issuer Issuer
}

// attempt is a sign-in under way. The browser keeps it, in a signed cookie.
type attempt struct {
	State, Nonce, Verifier, Back string
	Until                        int64
}

func (o *openID) client(w http.ResponseWriter, r *http.Request) (*oidc.Provider, *oauth2.Config) {
	config := o.gate.config.OIDC
	provider, err := o.issuer.Provider(r.Context(), config.Issuer)
	if err != nil {
		http.Error(w, "The sign-in provider cannot be reached: "+err.Error(), http.StatusBadGateway)
		return nil, nil
	}
	return provider, &oauth2.Config{
		ClientID: config.ClientID, ClientSecret: string(config.ClientSecret), Endpoint: provider.Endpoint(),
		RedirectURL: o.gate.public.JoinPath(callbackPath).String(), Scopes: []string{oidc.ScopeOpenID, "profile", "email"},
	}
}

func (o *openID) cookie() string { return o.gate.cookie + "_attempt" }

func (o *openID) begin(w http.ResponseWriter, r *http.Request) {
	if _, client := o.client(w, r); client != nil {
		back := r.URL.RequestURI()
		if len(back) > 1500 { // it would not fit in a cookie
			back = "/"
		}
		a := attempt{rand.Text(), rand.Text(), oauth2.GenerateVerifier(), back, time.Now().Add(signInWithin).Unix()}
		value, _ := o.gate.cookies.Encode(o.cookie(), a) // it is short, and JSON
		o.gate.setCookie(w, r, o.cookie(), value, signInWithin)
		http.Redirect(w, r, client.AuthCodeURL(a.State, oidc.Nonce(a.Nonce), oauth2.S256ChallengeOption(a.Verifier)), http.StatusFound) //nolint:gosec // to the configured provider
	}
}

func (o *openID) finish(w http.ResponseWriter, r *http.Request) {
	var a attempt
	cookie, err := r.Cookie(o.cookie())
	if err != nil || o.gate.cookies.Decode(o.cookie(), cookie.Value, &a) != nil || !same(r.FormValue("state"), a.State) || a.Until < time.Now().Unix() {
		http.Error(w, "That sign-in was not started here, or took too long. Open the page again.", http.StatusBadRequest)
		return
	}
	o.gate.setCookie(w, r, o.cookie(), "", -time.Second)
	provider, client := o.client(w, r)
	if client == nil {
		return
	}
	var claims Claims
	tokens, err := client.Exchange(r.Context(), r.FormValue("code"), oauth2.VerifierOption(a.Verifier))
	if err == nil {
		idToken, _ := tokens.Extra("id_token").(string)
		claims, err = Verify(r.Context(), provider, client.ClientID, idToken)
	}
	if err != nil || !same(claims.Get("nonce").Str, a.Nonce) {
		http.Error(w, "The provider did not sign you in. "+r.FormValue("error_description"), http.StatusUnauthorized)
		return
	}
	person, admitted := o.gate.config.role(cmp.Or(claims.Person(o.gate.config.OIDC.UserClaim), claims.Get("sub").Str), claims.Groups())
	if !admitted {
		http.Error(w, notListed, http.StatusForbidden)
		return
	}
	o.gate.admit(w, r, person, personSession, a.Back)
}
