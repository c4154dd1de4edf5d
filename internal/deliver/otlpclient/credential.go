package otlpclient

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"unicode"
)

// TokenEnv holds the bearer token to send.
const TokenEnv = "TOOLSPAN_TOKEN" //nolint:gosec // a variable's name

// byteOrderMark is what some editors on Windows put at the start of a file.
const byteOrderMark = "\uFEFF"

// errNoToken begins each error of a Credential.
var errNoToken = errors.New("there is no token to send")

// Credential gives the current token, or "" for a collector that needs none. After an error no request is made.
// The error never quotes the token.
type Credential func(context.Context) (string, error)

// Token returns a credential that never changes.
func Token(token string) Credential {
	return func(context.Context) (string, error) { return oneToken("the token", token) }
}

// TokenFile returns the credential in TokenEnv or else in a file, which need not exist. Both are read each time.
func TokenFile(path string) Credential {
	return func(context.Context) (string, error) {
		if token := os.Getenv(TokenEnv); token != "" {
			return oneToken(TokenEnv, token)
		}
		saved, err := os.ReadFile(path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", fmt.Errorf("%w: %w", errNoToken, err)
		}
		return oneToken(path, string(saved))
	}
}

// oneToken returns the token in a text, without the space around it. Source names the text in an error.
func oneToken(source, text string) (string, error) {
	token := strings.TrimSpace(strings.TrimPrefix(text, byteOrderMark))
	if strings.ContainsAny(token, "\r\n") {
		return "", fmt.Errorf("%w: %s has several lines, and must be the token alone", errNoToken, source)
	}
	if strings.ContainsFunc(token, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }) {
		return "", fmt.Errorf("%w: %s has spaces or control characters, and must be the token alone", errNoToken, source)
	}
	return token, nil
}
