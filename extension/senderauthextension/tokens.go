package senderauthextension

import (
	"context"
	"fmt"
	"maps"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/singleflight"

	"github.com/toolspan/toolspan/internal/base/clock"
	"github.com/toolspan/toolspan/internal/base/datadir"
	"github.com/toolspan/toolspan/internal/collector/storeconfig"
	"github.com/toolspan/toolspan/internal/storage/connection"
	"github.com/toolspan/toolspan/internal/storage/tokens"
)

const (
	// refreshEvery is how soon a revoked token is refused. A new one is accepted at once.
	refreshEvery = 2 * time.Second
	// lookupPause keeps strangers from turning each of their requests into a query.
	lookupPause = 100 * time.Millisecond
)

// tokensByHash is saved as JSON, and so is a stored format.
type tokensByHash map[string]tokens.Token

// tokenCache is a copy of the store's tokens, in memory and in a file. It is safe for concurrent use.
type tokenCache struct {
	db      *connection.DB
	path    string
	logger  *zap.Logger
	current atomic.Pointer[tokensByHash]
	reading singleflight.Group
}

// loadTokenCache starts from the file, so that senders are let in while ClickHouse is away.
func loadTokenCache(db *connection.DB, path string, logger *zap.Logger) *tokenCache {
	saved := tokensByHash{}
	if err := datadir.LoadJSON(path, &saved); err != nil {
		logger.Warn("Tokens will be known once ClickHouse answers", zap.Error(err))
	}
	cache := &tokenCache{db: db, path: path, logger: logger}
	cache.current.Store(&saved)
	return cache
}

// find returns the token with a hash, valid or not. It asks the store about one that it does not know, which may be new.
// An error means that the store could not be asked.
func (c *tokenCache) find(ctx context.Context, hash string) (tokens.Token, bool, error) {
	if token, known := (*c.current.Load())[hash]; known {
		return token, true, nil
	}
	if err := c.refresh(ctx); err != nil {
		return tokens.Token{}, false, fmt.Errorf("reading the tokens: %w", err)
	}
	token, known := (*c.current.Load())[hash]
	return token, known, nil
}

// keepFresh refreshes the cache until ctx ends.
func (c *tokenCache) keepFresh(ctx context.Context) {
	for clock.Pause(ctx, refreshEvery) {
		_ = c.refresh(ctx) // The next round tries again.
	}
}

// refresh reads the tokens, or joins a reading that is under way. While ClickHouse is away, the last that were read stay in force.
func (c *tokenCache) refresh(ctx context.Context) error {
	_, err, _ := c.reading.Do("", func() (any, error) {
		time.Sleep(lookupPause)
		// Others may wait for this reading, so it goes on if the request that began it ends.
		return nil, c.read(context.WithoutCancel(ctx))
	})
	return err
}

func (c *tokenCache) read(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, storeconfig.Patience)
	defer cancel()
	all, err := tokens.List(ctx, c.db)
	if err != nil {
		return err
	}
	fresh := tokensByHash{}
	for _, token := range all {
		fresh[token.Hash] = *token
	}
	previous := c.current.Swap(&fresh)
	// Revoking is the only way in which a token changes.
	if maps.EqualFunc(*previous, fresh, func(a, b tokens.Token) bool { return a.Revoked == b.Revoked }) {
		return nil
	}
	if err := datadir.SaveJSON(c.path, fresh); err != nil {
		c.logger.Warn("The tokens' hashes were not saved", zap.Error(err))
	}
	return nil
}
