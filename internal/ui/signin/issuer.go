package signin

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/tidwall/gjson"
)

const (
	issuerTimeout = 10 * time.Second
	// issuerRetryAfter keeps every request from waiting for an issuer that is down.
	issuerRetryAfter = 5 * time.Second
)

// Issuer is one OpenID provider. It is looked up when first needed, so that a collector can start while the provider is down.
// The zero value is ready to use, and it is safe for concurrent use.
type Issuer struct {
	mu       sync.Mutex
	provider *oidc.Provider
	err      error
	triedAt  time.Time
}

// Provider returns the provider at an address, which must be the same in every call.
// It remembers a provider for good, and a failure for a few seconds.
func (i *Issuer) Provider(ctx context.Context, address string) (*oidc.Provider, error) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.provider == nil && time.Since(i.triedAt) > issuerRetryAfter {
		// Other requests share the result, so this one's going away must not cancel the look-up.
		lookup := oidc.ClientContext(context.WithoutCancel(ctx), &http.Client{Timeout: issuerTimeout})
		i.provider, i.err = oidc.NewProvider(lookup, address)
		i.triedAt = time.Now()
	}
	return i.provider, i.err
}

// Claims are what a verified token says.
type Claims struct{ gjson.Result }

// Verify checks a token's signature, issuer, audience and expiry, and returns its claims.
func Verify(ctx context.Context, provider *oidc.Provider, audience, token string) (Claims, error) {
	verified, err := provider.Verifier(&oidc.Config{ClientID: audience}).Verify(ctx, token)
	if err != nil {
		return Claims{}, err
	}
	var raw json.RawMessage
	if err := verified.Claims(&raw); err != nil {
		return Claims{}, err
	}
	return Claims{Result: gjson.ParseBytes(raw)}, nil
}

// Person returns the name in the given claim, or "" if there is none.
// If no claim is given, it takes the first of preferred_username, upn and a verified email.
func (c Claims) Person(claim string) string {
	if claim != "" {
		return c.Get(gjson.Escape(claim)).String()
	}
	var email string
	if c.Get("email_verified").Bool() {
		email = c.Get("email").Str
	}
	return cmp.Or(c.Get("preferred_username").Str, c.Get("upn").Str, email)
}

// Groups returns the token's groups and roles.
func (c Claims) Groups() []string {
	var groups []string
	for _, group := range slices.Concat(c.Get("groups").Array(), c.Get("roles").Array()) {
		groups = append(groups, group.String())
	}
	return groups
}
