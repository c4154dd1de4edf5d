package senderauthextension

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	"go.opentelemetry.io/collector/client"
	"go.opentelemetry.io/collector/component"
	"go.uber.org/zap"

	"github.com/toolspan/toolspan/internal/collector/health"
	"github.com/toolspan/toolspan/internal/collector/worker"
	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/storage/connection"
	"github.com/toolspan/toolspan/internal/storage/embedded"
	"github.com/toolspan/toolspan/internal/storage/tokens"
	"github.com/toolspan/toolspan/internal/ui/signin"
)

var errRefused = errors.New("a valid token is needed, as Authorization: Bearer TOKEN")

type authenticator struct {
	config    *Config
	telemetry component.TelemetrySettings
	health    *health.Reporter
	db        *connection.DB
	tokens    *tokenCache
	issuer    signin.Issuer
	worker    worker.Worker
	// guarded says, by *http.Server, whether the extension is its middleware too.
	guarded sync.Map
}

// Dependencies makes the embedded engine start first.
func (a *authenticator) Dependencies() []component.ID { return a.config.Store.Dependencies() }

func (a *authenticator) Start(ctx context.Context, host component.Host) error {
	db, err := a.config.Store.Open(host, embedded.Writer)
	if err != nil {
		return err
	}
	a.db = db
	a.health = health.NewReporter(host, a.telemetry)
	a.tokens = loadTokenCache(db, a.config.Cache, a.telemetry.Logger)
	_ = a.tokens.refresh(ctx) // Until the store answers, the file holds.
	a.worker.Start(a.tokens.keepFresh)
	return nil
}

func (a *authenticator) Shutdown(ctx context.Context) error {
	stopErr := a.worker.Stop(ctx)
	if a.db == nil {
		return stopErr
	}
	return errors.Join(stopErr, a.db.Close())
}

// Authenticate implements extensionauth.Server.
func (a *authenticator) Authenticate(ctx context.Context, headers map[string][]string) (context.Context, error) {
	if ctx.Value(probeKey{}) != nil {
		return ctx, nil
	}
	secret := secretIn(headers)
	sender, err := a.identify(ctx, secret)
	if err != nil {
		a.health.Postpone()
		a.telemetry.Logger.Warn("A sender's token could not be checked, and it was told to try again",
			zap.String("reason", signin.Reason(err, secret)))
		return a.askToRetry(ctx)
	}
	if sender.name == "" {
		a.health.RefuseRequest(health.Unauthenticated)
		return ctx, errRefused
	}
	info := client.FromContext(ctx)
	info.Auth = sender
	return client.NewContext(ctx, info), nil
}

// secretIn returns a request's bearer token, or what stands for one in basic authentication.
func secretIn(headers map[string][]string) string {
	// gRPC's header names are in lower case.
	values := slices.Concat(headers["Authorization"], headers["authorization"])
	request := http.Request{Header: http.Header{"Authorization": values}}
	// An HTTP client turns a login in its URL into basic authentication.
	if user, password, basic := request.BasicAuth(); basic {
		return cmp.Or(password, user)
	}
	_, secret, _ := strings.Cut(request.Header.Get("Authorization"), " ")
	return secret
}

// identify returns the sender whose secret this is. A sender with no name is refused.
// An error means that there is no telling for now.
func (a *authenticator) identify(ctx context.Context, secret string) (identity, error) {
	switch {
	case strings.HasPrefix(secret, tokens.Prefix):
		return a.byToken(ctx, secret)
	case secret != "" && a.config.OIDC.Issuer != "":
		return a.byOIDC(ctx, secret)
	}
	return identity{}, nil
}

func (a *authenticator) byToken(ctx context.Context, secret string) (identity, error) {
	token, known, err := a.tokens.find(ctx, tokens.Hash(secret))
	if !known || token.State() != "valid" {
		return identity{}, err
	}
	return identity{name: token.Name, personal: token.Personal}, nil
}

func (a *authenticator) byOIDC(ctx context.Context, token string) (identity, error) {
	sender, err := a.verify(ctx, token)
	if errors.Is(err, signin.ErrIssuerAway) {
		return identity{}, err
	}
	if err != nil {
		a.telemetry.Logger.Warn("A sender's OIDC token was refused", zap.String("reason", signin.Reason(err, token)))
	}
	return sender, nil
}

// verify returns the sender whom the provider's token names.
func (a *authenticator) verify(ctx context.Context, token string) (identity, error) {
	config := a.config.OIDC
	claims, err := a.issuer.Verify(ctx, config.Issuer, config.Audience, token)
	if err != nil {
		return identity{}, err
	}
	name := claims.User(config.UserClaim)
	roles := claims.Groups()
	isService := config.ServiceRole != "" && slices.Contains(roles, config.ServiceRole)
	hasRole := config.Role == "" || slices.Contains(roles, config.Role)
	if !isService && !hasRole {
		return identity{}, fmt.Errorf("%s lacks the role %s: %s", name, config.Role, claims.DescribeGroups())
	}
	return identity{name: name, personal: !isService}, nil
}

// identity tells the mcp processor who has sent a request. It implements client.AuthData.
type identity struct {
	name string
	// personal means that the sender is also the user of all that it sends.
	personal bool
}

func (identity) GetAttributeNames() []string { return []string{mcpspan.Sender, mcpspan.User} }

func (i identity) GetAttribute(name string) any {
	if name == mcpspan.Sender || name == mcpspan.User && i.personal {
		return i.name
	}
	return nil
}
