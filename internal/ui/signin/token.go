package signin

import (
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
)

const (
	tokenParameter = "token"
	// minSecretLength is the fewest characters that a token or a proxy's secret may have.
	minSecretLength = 16
)

// LoadToken returns the token in a file. If the file is missing or empty, it writes a new token there that only its owner can read.
func LoadToken(path string) (string, error) {
	saved, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	token := strings.TrimSpace(string(saved))
	if token == "" {
		return createToken(path)
	}
	if len(token) < minSecretLength {
		return "", fmt.Errorf("the token in %s must have at least %d characters", path, minSecretLength)
	}
	return token, nil
}

func createToken(path string) (string, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", err
	}
	token := rand.Text()
	if err := os.WriteFile(path, []byte(token+"\n"), 0o600); err != nil {
		return "", err
	}
	return token, nil
}

// OneTimeToken returns a token that works once, and ends any earlier one.
// It is for the command line that opens a browser, which other users of the machine can read.
func (g *Gate) OneTimeToken() string {
	token := rand.Text()
	g.oneTimeToken.Store(&token)
	return token
}

// redeem reports whether a token from a link opens the page. It uses up a one-time token.
func (g *Gate) redeem(token string) bool {
	if oneTime := g.oneTimeToken.Load(); oneTime != nil && matchesSecret(token, *oneTime) {
		return g.oneTimeToken.CompareAndSwap(oneTime, nil)
	}
	return matchesSecret(token, g.token)
}

// withoutToken returns a link's path and query without its token, which should not stay in the browser's address bar.
func withoutToken(link *url.URL) string {
	query := link.Query()
	query.Del(tokenParameter)
	if len(query) == 0 {
		return link.EscapedPath()
	}
	return link.EscapedPath() + "?" + query.Encode()
}

// matchesSecret compares in constant time. Nothing matches an empty secret.
func matchesSecret(given, secret string) bool {
	return secret != "" && subtle.ConstantTimeCompare([]byte(given), []byte(secret)) == 1
}
