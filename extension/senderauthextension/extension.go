package senderauthextension

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/collector/client"
	"go.opentelemetry.io/collector/component"
	"go.uber.org/zap"
	"golang.org/x/sync/singleflight"

	"github.com/toolspan/toolspan/internal/base/clock"
	"github.com/toolspan/toolspan/internal/base/datadir"
	"github.com/toolspan/toolspan/internal/collector/storeconfig"
	"github.com/toolspan/toolspan/internal/collector/worker"
	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/storage/connection"
	"github.com/toolspan/toolspan/internal/storage/embedded"
	"github.com/toolspan/toolspan/internal/storage/tokens"
	"github.com/toolspan/toolspan/internal/ui/signin"
)

const (
	// A revoked token is refused within refreshEvery, and a new one is accepted at once.
	refreshEvery = 2 * time.Second
	// lookupPause keeps strangers from turning their requests into queries.
	lookupPause = 100 * time.Millisecond
)

type authenticator struct {
	config  *Config
	logger  *zap.Logger
	store   *connection.DB
	tokens  atomic.Pointer[map[string]tokens.Token]
	reading singleflight.Group
	issuer  signin.Issuer
	worker  worker.Worker
}

// Dependencies makes the embedded engine start first.
func (a *authenticator) Dependencies() []component.ID { return a.config.Store.Dependencies() }

func (a *authenticator) Start(ctx context.Context, host component.Host) (err error) {
	if a.store, err = a.config.Store.Open(host, embedded.Writer); err != nil {
		return err
	}
	cached := map[string]tokens.Token{}
	if err := datadir.LoadJSON(a.config.Cache, &cached); err != nil {
		a.logger.Warn("Tokens will be known once ClickHouse answers", zap.Error(err))
	}
	a.tokens.Store(&cached)
	a.refresh(ctx)
	a.worker.Start(func(ctx context.Context) {
		for clock.Pause(ctx, refreshEvery) {
			a.refresh(ctx)
		}
	})
	return nil
}

// refresh reads the tokens. While ClickHouse is away, the last that were read stay in force.
func (a *authenticator) refresh(ctx context.Context) {
	_, _, _ = a.reading.Do("", func() (any, error) {
		time.Sleep(lookupPause)
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeconfig.Patience)
		defer cancel()
		all, err := tokens.List(ctx, a.store)
		read := map[string]tokens.Token{}
		for _, token := range all {
			read[token.Hash] = *token
		}
		if err == nil && !maps.EqualFunc(*a.tokens.Swap(&read), read, func(a, b tokens.Token) bool { return a.Revoked == b.Revoked }) {
			if err := datadir.SaveJSON(a.config.Cache, read); err != nil {
				a.logger.Warn("The tokens' hashes were not saved", zap.Error(err))
			}
		}
		return nil, err
	})
}

var errRefused = errors.New("a valid token is needed, as Authorization: Bearer TOKEN")

// Authenticate implements extensionauth.Server.
func (a *authenticator) Authenticate(ctx context.Context, headers map[string][]string) (context.Context, error) {
	// gRPC's names are in lower case. An HTTP client turns a login in its URL into basic authentication.
	request := http.Request{Header: http.Header{"Authorization": slices.Concat(headers["Authorization"], headers["authorization"])}}
	_, secret, _ := strings.Cut(request.Header.Get("Authorization"), " ")
	if user, password, basic := request.BasicAuth(); basic {
		secret = cmp.Or(password, user)
	}
	var sender identity
	if strings.HasPrefix(secret, tokens.Prefix) {
		sender = a.byToken(ctx, tokens.Hash(secret))
	} else if secret != "" && a.config.OIDC.Issuer != "" {
		sender = a.byOIDC(ctx, secret)
	}
	if sender.name == "" {
		return ctx, errRefused
	}
	info := client.FromContext(ctx)
	info.Auth = sender
	return client.NewContext(ctx, info), nil
}

func (a *authenticator) byToken(ctx context.Context, hash string) identity {
	if _, known := (*a.tokens.Load())[hash]; !known {
		a.refresh(ctx)
	}
	if token := (*a.tokens.Load())[hash]; token.State() == "valid" {
		return identity{token.Name, token.Personal}
	}
	return identity{}
}

func (a *authenticator) byOIDC(ctx context.Context, token string) identity {
	config := a.config.OIDC
	provider, err := a.issuer.Provider(ctx, config.Issuer)
	if err != nil {
		a.logger.Warn("The OIDC issuer cannot be reached", zap.Error(err))
		return identity{}
	}
	claims, err := signin.Verify(ctx, provider, config.Audience, token)
	service := config.ServiceRole != "" && slices.Contains(claims.Groups(), config.ServiceRole)
	if err != nil || config.Role != "" && !service && !slices.Contains(claims.Groups(), config.Role) {
		return identity{}
	}
	return identity{cmp.Or(claims.Person(config.UserClaim), claims.Get("sub").Str), !service}
}

func (a *authenticator) Shutdown(ctx context.Context) error {
	err := a.worker.Stop(ctx)
	if a.store != nil {
		err = errors.Join(err, a.store.Close())
	}
	return err
}

// identity tells the mcp processor who has sent a request.
type identity struct {
	name     string
	personal bool
}

func (identity) GetAttributeNames() []string { return []string{mcpspan.Sender, mcpspan.User} }

func (i identity) GetAttribute(name string) any {
	if name == mcpspan.Sender || name == mcpspan.User && i.personal {
		return i.name
	}
	return nil
}
