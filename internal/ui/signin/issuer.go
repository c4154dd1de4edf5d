package signin

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"sync"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/tidwall/gjson"
)

// Issuer is an OpenID provider. It is looked up when first needed, so that its being down stops no collector from starting.
type Issuer struct {
	mu       sync.Mutex
	provider *oidc.Provider
	err      error
	triedAt  time.Time
}

// Provider returns the provider at an address.
func (i *Issuer) Provider(ctx context.Context, address string) (*oidc.Provider, error) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.provider == nil && time.Since(i.triedAt) > 5*time.Second {
		i.provider, i.err = oidc.NewProvider(oidc.ClientContext(context.WithoutCancel(ctx), &http.Client{Timeout: 10 * time.Second}), address)
		i.triedAt = time.Now()
	}
	return i.provider, i.err
}

// Claims are those of a verified token.
type Claims struct{ gjson.Result }

// Verify checks a token's signature, issuer, audience and expiry.
func Verify(ctx context.Context, provider *oidc.Provider, audience, token string) (Claims, error) {
	verified, err := provider.Verifier(&oidc.Config{ClientID: audience}).Verify(ctx, token)
	var raw json.RawMessage
	if err == nil {
		err = verified.Claims(&raw)
	}
	return Claims{gjson.ParseBytes(raw)}, err
}

// Person returns the name of the person whose token it is, from a claim of the caller's choice or the usual ones.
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
func (c Claims) Groups() (groups []string) {
	for _, group := range append(c.Get("groups").Array(), c.Get("roles").Array()...) {
		groups = append(groups, group.String())
	}
	return groups
}
