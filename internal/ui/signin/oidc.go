package signin

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"go.uber.org/zap"
	"golang.org/x/oauth2"
)

const (
	// anewParameter, at signInPath, makes the provider ask who is signing in.
	anewParameter = "anew"
	// attemptLifetime is how long a person may take at the provider.
	attemptLifetime = 10 * time.Minute
	// maxBackLength is the longest address to return to that still fits in a cookie.
	maxBackLength = 1500
)

var (
	providerUnreachable = notice{
		status: http.StatusBadGateway,
		Title:  "The sign-in provider cannot be reached",
		Text:   "Try again in a moment. toolspan's log has the reason.",
	}
	attemptUnknown = notice{
		status: http.StatusBadRequest,
		Title:  "That sign-in is over",
		Text:   "It was not started here, or took too long.",
	}
	providerRefused = notice{
		status: http.StatusUnauthorized,
		Title:  "The provider did not sign you in",
		Text:   "toolspan's log has the reason.",
	}
)

// openID signs people in with the authorization code flow and PKCE.
type openID struct {
	gate        *Gate
	config      OIDCConfig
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

// begin sends the browser to the provider. With anew, that must ask who is there, even if it knows the browser.
func (o *openID) begin(w http.ResponseWriter, r *http.Request, anew bool) {
	started := attempt{
		State:    rand.Text(),
		Nonce:    rand.Text(),
		Verifier: oauth2.GenerateVerifier(),
		Back:     wayBack(r),
		Until:    time.Now().Add(attemptLifetime).Unix(),
	}
	if len(started.Back) > maxBackLength {
		started.Back = "/"
	}
	provider, err := o.issuer.Provider(r.Context(), o.config.Issuer)
	if err != nil {
		o.fail(w, r, started, providerUnreachable, fmt.Errorf("looking up the provider: %w", err))
		return
	}
	options := []oauth2.AuthCodeOption{oidc.Nonce(started.Nonce), oauth2.S256ChallengeOption(started.Verifier)}
	if anew {
		options = append(options, oauth2.SetAuthURLParam("prompt", "login"))
	}
	jar := o.gate.cookies()
	jar.write(w, r, jar.byProvider, jar.attemptName, started, attemptLifetime)
	http.Redirect(w, r, o.client(provider).AuthCodeURL(started.State, options...), http.StatusFound)
}

// finish takes the browser back from the provider, and starts a session if the person is listed.
func (o *openID) finish(w http.ResponseWriter, r *http.Request) {
	started, err := o.attemptOf(r)
	if err != nil {
		o.fail(w, r, started, attemptUnknown, err)
		return
	}
	said, err := o.hear(r, started)
	if err != nil {
		o.endAttempt(w, r)
		o.fail(w, r, started, failureNotice(r, err), err)
		return
	}
	person, admitted := o.admit(said)
	if !admitted {
		o.endAttempt(w, r)
		o.turnAway(w, r, started, person, said)
		return
	}
	o.gate.startSession(w, r, person, started.Back)
}

// attemptOf returns the sign-in that a callback answers.
func (o *openID) attemptOf(r *http.Request) (started attempt, err error) {
	jar := o.gate.cookies()
	switch {
	case !jar.read(r, jar.byProvider, jar.attemptName, &started):
		return started, errors.New("the browser has no sign-in under way; it may have begun one at another address than public_url")
	case !matchesSecret(r.FormValue("state"), started.State):
		return started, errors.New("the provider's answer is for another sign-in than the browser's latest")
	case started.Until < time.Now().Unix():
		return started, fmt.Errorf("it took more than %s", attemptLifetime)
	}
	return started, nil
}

func (o *openID) endAttempt(w http.ResponseWriter, r *http.Request) {
	jar := o.gate.cookies()
	jar.remove(w, r, jar.attemptName)
}

// hear returns what the provider says of the person: the ID token's claims, and then any from its UserInfo endpoint.
func (o *openID) hear(r *http.Request, started attempt) ([]Claims, error) {
	if r.FormValue("code") == "" {
		return nil, fmt.Errorf("the provider answered %s: %s", cmp.Or(r.FormValue("error"), "with no code"), r.FormValue("error_description"))
	}
	provider, err := o.issuer.Provider(r.Context(), o.config.Issuer)
	if err != nil {
		return nil, fmt.Errorf("looking up the provider: %w", err)
	}
	tokens, err := o.exchange(r.Context(), provider, r.FormValue("code"), started)
	if err != nil {
		return nil, fmt.Errorf("exchanging the code: %w", err)
	}
	claims, err := o.verify(r.Context(), provider, tokens, started)
	if err != nil {
		return nil, fmt.Errorf("checking the ID token: %w", err)
	}
	said := []Claims{claims}
	if person, _ := o.admit(said); person.Admin || provider.UserInfoEndpoint() == "" {
		return said, nil
	}
	// A provider may keep the email and the groups out of the ID token.
	more, err := userInfo(r.Context(), provider, tokens, claims.subject())
	if err != nil {
		o.gate.logger.Warn("A sign-in goes on without the provider's UserInfo", zap.String("reason", Reason(err, tokens.AccessToken)))
		return said, nil
	}
	return append(said, more), nil
}

func (o *openID) exchange(ctx context.Context, provider *oidc.Provider, code string, started attempt) (*oauth2.Token, error) {
	ctx, cancel := context.WithTimeout(ctx, issuerTimeout)
	defer cancel()
	return o.client(provider).Exchange(ctx, code, oauth2.VerifierOption(started.Verifier))
}

// verify returns the claims of an ID token that was issued for this attempt.
func (o *openID) verify(ctx context.Context, provider *oidc.Provider, tokens *oauth2.Token, started attempt) (Claims, error) {
	// This ends before the client's own timeout does, which the library would make look like a bad token.
	ctx, cancel := context.WithTimeout(ctx, issuerTimeout-time.Second)
	defer cancel()
	idToken, _ := tokens.Extra("id_token").(string) // Verify refuses an empty one.
	claims, err := Verify(ctx, provider, o.config.ClientID, idToken)
	switch {
	case ctx.Err() != nil: // The library passes on only the text of this error.
		return Claims{}, fmt.Errorf("fetching the provider's keys: %w", ctx.Err())
	case err != nil:
		return Claims{}, err
	case !matchesSecret(claims.Get("nonce").Str, started.Nonce):
		return Claims{}, errors.New("it belongs to another sign-in")
	case claims.subject() == "":
		return Claims{}, errors.New("it has no subject")
	}
	return claims, nil
}

func userInfo(ctx context.Context, provider *oidc.Provider, tokens *oauth2.Token, subject string) (Claims, error) {
	ctx, cancel := context.WithTimeout(ctx, issuerTimeout)
	defer cancel()
	info, err := provider.UserInfo(ctx, oauth2.StaticTokenSource(tokens))
	if err != nil {
		return Claims{}, err
	}
	if info.Subject != subject {
		return Claims{}, errors.New("it is about another subject than the ID token")
	}
	return claimsOf(info)
}

// admit gives the person of whom the provider has said this their name and their role.
func (o *openID) admit(said []Claims) (person Person, admitted bool) {
	var label string
	var who identity
	for _, claims := range said {
		label = cmp.Or(label, claims.label(o.config.UserClaim))
		who.add(claims, o.config.UserClaim)
	}
	return o.gate.config.admit(cmp.Or(label, said[0].subject()), who)
}

// turnAway tells someone who is not listed, and the log, which entry would let them in.
func (o *openID) turnAway(w http.ResponseWriter, r *http.Request, started attempt, person Person, said []Claims) {
	entry := said[0].User(o.config.UserClaim)
	groups := said[0].DescribeGroups()
	if last := said[len(said)-1]; len(last.Groups()) > 0 {
		groups = last.DescribeGroups()
	}
	shown := notice{status: http.StatusForbidden, Title: notListedTitle, Text: notListedText + " An admin can list you as " + entry, Anew: true}
	o.fail(w, r, started, shown, fmt.Errorf("%s is %w; the entry %s would match; %s", person.Name, errNotListed, entry, groups))
}

// fail logs why a sign-in has failed, and shows a notice from which it can be tried again.
func (o *openID) fail(w http.ResponseWriter, r *http.Request, started attempt, shown notice, why error) {
	reason := Reason(why, string(o.config.ClientSecret), r.URL.Query().Get("code"), started.Verifier)
	o.gate.logger.Warn("A sign-in failed", zap.String("reason", reason))
	o.gate.show(w, r, shown, started.Back)
}

// failureNotice tells a provider that is away from one that refuses. It passes on what the provider has said to the browser.
func failureNotice(r *http.Request, err error) notice {
	if _, away := errors.AsType[net.Error](err); away {
		return providerUnreachable
	}
	shown := providerRefused
	shown.Text = cmp.Or(r.FormValue("error_description"), r.FormValue("error"), shown.Text)
	return shown
}

func (o *openID) client(provider *oidc.Provider) *oauth2.Config {
	return &oauth2.Config{
		ClientID:     o.config.ClientID,
		ClientSecret: string(o.config.ClientSecret),
		Endpoint:     provider.Endpoint(),
		RedirectURL:  o.callbackURL,
		Scopes:       o.config.scopes(),
	}
}
