package signin

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
)

const (
	// issuerTimeout bounds each request to a provider: for its description, its keys, a token or a user.
	issuerTimeout = 10 * time.Second
	// issuerRetryAfter keeps every request from waiting for an issuer that is down.
	issuerRetryAfter = 5 * time.Second
	// keysNotFetched is how go-oidc begins that error, of whose cause it keeps only the text.
	keysNotFetched = "failed to verify signature: fetching keys"
)

// ErrIssuerAway means that a token could not be checked for now.
var ErrIssuerAway = errors.New("the issuer cannot be reached")

// signingAlgorithms are all that a provider's description can choose from.
var signingAlgorithms = []string{
	oidc.RS256, oidc.RS384, oidc.RS512, oidc.ES256, oidc.ES384, oidc.ES512, oidc.PS256, oidc.PS384, oidc.PS512, oidc.EdDSA,
}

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
		i.provider, i.err = lookUp(context.WithoutCancel(ctx), address)
		i.triedAt = time.Now()
	}
	return i.provider, i.err
}

func lookUp(ctx context.Context, address string) (*oidc.Provider, error) {
	guard := &keyGuard{}
	// The provider keeps the client, for its keys.
	provider, err := oidc.NewProvider(oidc.ClientContext(ctx, &http.Client{Transport: guard, Timeout: issuerTimeout}), address)
	if err != nil {
		return nil, err
	}
	var description struct {
		Keys string `json:"jwks_uri"`
	}
	if err := provider.Claims(&description); err != nil {
		return nil, err
	}
	guard.address = description.Keys
	return provider, nil
}

// Verify is the function of that name for the provider at an address. Its error is ErrIssuerAway if the token may be good,
// and the provider's description or keys cannot be had.
func (i *Issuer) Verify(ctx context.Context, address, audience, token string) (Claims, error) {
	provider, err := i.Provider(ctx, address)
	if err == nil {
		var claims Claims
		claims, err = Verify(ctx, provider, audience, token)
		if err == nil || !strings.HasPrefix(err.Error(), keysNotFetched) {
			return claims, err
		}
	}
	// A token that is malformed, expired or meant for another is bad, whatever its signature.
	unsigned := &oidc.Config{ClientID: audience, InsecureSkipSignatureCheck: true, SupportedSigningAlgs: signingAlgorithms}
	if _, fault := oidc.NewVerifier(address, nil, unsigned).Verify(ctx, token); fault != nil {
		return Claims{}, fault
	}
	return Claims{}, fmt.Errorf("%w: %w", ErrIssuerAway, err)
}

// Verify checks a token's signature, issuer, audience and expiry, and returns its claims.
func Verify(ctx context.Context, provider *oidc.Provider, audience, token string) (Claims, error) {
	verified, err := provider.Verifier(&oidc.Config{ClientID: audience}).Verify(ctx, token)
	if err != nil {
		return Claims{}, err
	}
	return claimsOf(verified)
}
