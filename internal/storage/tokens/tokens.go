// Package tokens takes a sender's name and gives a secret with which it may send. The store keeps only the secret's hash.
package tokens

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/toolspan/toolspan/internal/storage/connection"
	"github.com/toolspan/toolspan/internal/storage/table"
)

// Prefix begins every secret, so that redaction knows one when it sees it.
const Prefix = "tsp_"

// maxLifetime keeps a token's end within what its column holds.
const maxLifetime = 50 * 365 * 24 * time.Hour

// idLength is how many characters of its hash name a token.
const idLength = 8

// Token is a sender's credential. Collectors keep a copy as JSON, so the fields' names are a stored format.
type Token struct {
	Hash, Name string
	// Personal means that Name replaces the user of all that it sends.
	Personal bool
	Created  time.Time
	// Expires is the start of 1970 for a token with no end.
	Expires time.Time
	Revoked bool
}

var columns = []table.Column[Token]{
	table.Text("hash", func(t *Token) *string { return &t.Hash }),
	table.Text("name", func(t *Token) *string { return &t.Name }),
	table.Flag("personal", func(t *Token) *bool { return &t.Personal }),
	table.Time("created", func(t *Token) *time.Time { return &t.Created }),
	table.Time("expires", func(t *Token) *time.Time { return &t.Expires }),
	table.Flag("revoked", func(t *Token) *bool { return &t.Revoked }),
}

// Hash returns what is kept of a secret. Secrets are random, so it needs no salt.
func Hash(secret string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(secret))) }

// ID is how people name a token.
func (t *Token) ID() string { return t.Hash[:min(idLength, len(t.Hash))] }

// State is "valid", "expired" or "revoked". It is "unknown" for a token that was never created, such as a failed look-up gives.
func (t *Token) State() string {
	switch {
	case t.Hash == "":
		return "unknown"
	case t.Revoked:
		return "revoked"
	case t.Expires.Unix() > 0 && t.Expires.Before(time.Now()):
		return "expired"
	}
	return "valid"
}

// Create stores a new token and returns its secret, which cannot be read again. A lifetime of zero has no end.
func Create(ctx context.Context, db *connection.DB, name string, personal bool, lifetime time.Duration) (string, error) {
	secret := Prefix + rand.Text() + rand.Text()[:14] // 40 characters, the shape that redaction looks for
	token := &Token{Hash: Hash(secret), Name: name, Personal: personal, Created: time.Now(), Expires: time.Unix(0, 0)}
	if lifetime > 0 {
		// The column drops fractions of a second, which must not shorten the lifetime.
		token.Expires = token.Created.Add(min(lifetime, maxLifetime) + time.Second)
	}
	if err := table.Insert(ctx, db, "tokens", columns, []*Token{token}); err != nil {
		return "", err
	}
	return secret, nil
}

// List returns all tokens, the oldest first.
func List(ctx context.Context, db *connection.DB) ([]*Token, error) {
	return table.Select(ctx, db, columns, "tokens FINAL ORDER BY created, name")
}

// Revoke ends the tokens with an id or a name, and returns how many there were.
func Revoke(ctx context.Context, db *connection.DB, idOrName string) (int, error) {
	all, err := List(ctx, db)
	if err != nil {
		return 0, err
	}
	var revoked []*Token
	for _, token := range all {
		if !token.Revoked && (token.ID() == idOrName || token.Name == idOrName) {
			token.Revoked = true
			revoked = append(revoked, token)
		}
	}
	if err := table.Insert(connection.UsingLastRoom(ctx), db, "tokens", columns, revoked); err != nil {
		return 0, err
	}
	// In one part with its token, a revocation cannot be lost to damage alone. It holds without this, so a failure is no error.
	_ = db.OnEachNode(ctx, func(alone *connection.DB, node connection.Node) error {
		return alone.Exec(ctx, "OPTIMIZE TABLE "+node.Local("tokens")+" FINAL")
	})
	return len(revoked), nil
}
