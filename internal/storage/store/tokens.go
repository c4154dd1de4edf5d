package store

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"time"
)

// TokenPrefix begins every sender's token, so that redaction knows one when it sees it.
const TokenPrefix = "tsp_"

// Token is a sender's credential. Only its hash is kept.
type Token struct {
	Hash, Name string
	// Personal means that Name replaces the user of all that it sends.
	Personal         bool
	Created, Expires time.Time
	Revoked          bool
}

var tokenColumns = []column[Token]{
	text("hash", func(t *Token) *string { return &t.Hash }),
	text("name", func(t *Token) *string { return &t.Name }),
	flag("personal", func(t *Token) *bool { return &t.Personal }),
	moment("created", func(t *Token) *time.Time { return &t.Created }),
	moment("expires", func(t *Token) *time.Time { return &t.Expires }),
	flag("revoked", func(t *Token) *bool { return &t.Revoked }),
}

// HashToken returns the Hash of a token. Tokens are random, so it needs no salt.
func HashToken(secret string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(secret))) }

// ID is how people name a token.
func (t *Token) ID() string { return t.Hash[:8] }

// State is "valid", "expired" or "revoked".
func (t *Token) State() string {
	switch {
	case t.Revoked:
		return "revoked"
	case t.Expires.Unix() > 0 && t.Expires.Before(time.Now()):
		return "expired"
	}
	return "valid"
}

// CreateToken returns a new token, which cannot be read again. A lifetime of zero has no end.
func (s *Store) CreateToken(ctx context.Context, name string, personal bool, lifetime time.Duration) (string, error) {
	secret := TokenPrefix + rand.Text() + rand.Text()[:14]
	token := &Token{Hash: HashToken(secret), Name: name, Personal: personal, Created: time.Now(), Expires: time.Unix(0, 0)}
	if lifetime > 0 {
		token.Expires = token.Created.Add(min(lifetime, 50*365*24*time.Hour) + time.Second)
	}
	return secret, insert(ctx, s, "tokens", tokenColumns, []*Token{token})
}

// Tokens returns all tokens, the oldest first.
func (s *Store) Tokens(ctx context.Context) ([]*Token, error) {
	return selectRows(ctx, s, tokenColumns, "tokens FINAL ORDER BY created, name")
}

// Revoke ends the tokens with an id or a name, and returns how many there were.
func (s *Store) Revoke(ctx context.Context, idOrName string) (int, error) {
	tokens, err := s.Tokens(ctx)
	var revoked []*Token
	for _, t := range tokens {
		if !t.Revoked && (t.ID() == idOrName || t.Name == idOrName) {
			t.Revoked, revoked = true, append(revoked, t)
		}
	}
	return len(revoked), errors.Join(err, insert(ctx, s, "tokens", tokenColumns, revoked))
}
