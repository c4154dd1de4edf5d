package redact

import (
	"slices"
	"strings"
	"unicode"
)

const (
	keyRule    = "secret-key"
	maxKeySize = 96
)

// keyKind is what a name says about its value.
type keyKind uint8

const (
	plainKey keyKind = iota
	// weakKey is also an everyday word or a count, as in "unexpected token: x" and "first_token": 12.
	weakKey
	strongKey
	// headerKey has a value of several words, such as "Bearer x".
	headerKey
)

// classify reads a name in any case or style, word by word.
func (r *Redactor) classify(name string) keyKind {
	name = name[max(len(name)-maxKeySize, 0):]
	if len(r.keys)+len(r.allowKeys) > 0 {
		folded := fold(name)
		ends := func(key string) bool { return strings.HasSuffix(folded, key) }
		if slices.ContainsFunc(r.allowKeys, ends) {
			return plainKey
		}
		if slices.ContainsFunc(r.keys, ends) {
			return strongKey
		}
	}
	var buffer [maxKeySize]byte
	var previous []byte
	kind := plainKey
	for i := 0; i < len(name); {
		if !is(name, i, classLower|classUpper) {
			i++
			continue
		}
		start := i
		i = span(name, i, classUpper)
		if i-start > 1 && is(name, i, classLower) && name[i:span(name, i, classLower)] != "s" {
			i-- // APIKey
		} else {
			i = span(name, i, classLower)
		}
		for j := start; j < i; j++ {
			buffer[j] = name[j] | 0x20
		}
		kind = next(kind, previous, buffer[start:i])
		previous = buffer[start:i]
	}
	return kind
}

// next returns the kind of a name after one more word.
func next(kind keyKind, previous, word []byte) keyKind {
	switch string(word) {
	case "authorization", "cookie", "cookies":
		return headerKey
	case "passwd", "passphrase", "passcode", "passwords", "secrets", "apikeys", "cvv", "cvc", "otp", "totp", "mnemonic":
		return strongKey
	case "credential", "credentials", "creds", "auth", "pass", "pwd", "jwt", "bearer", "pat":
		return max(kind, weakKey)
	case "key", "keys":
		switch string(previous) {
		case "api", "access", "private", "secret", "signing", "encryption", "master", "account", "license", "session", "auth",
			"subscription", "functions", "app", "application", "client", "service", "admin", "ssh", "shared", "role", "deploy":
			return strongKey
		}
		return kind
	case "token":
		switch string(previous) {
		case "page", "next", "progress", "continuation", "pagination", "sync", "cursor", "resume", "idempotency",
			"max", "first", "last", "per", "bos", "eos", "pad", "stop", "unk", "unexpected":
			return plainKey
		case "":
			return weakKey
		}
		return max(kind, weakKey)
	case "verifier", "assertion":
		if string(previous) == "code" || string(previous) == "client" {
			return strongKey
		}
	case "id", "ids", "name", "names", "file", "path", "dir", "url", "uri", "endpoint", "arn", "ref", "type", "kind", "length",
		"len", "size", "count", "policy", "hint", "field", "label", "prompt", "at", "expiry", "expires", "ttl", "required",
		"enabled", "version", "env", "var", "prefix", "method", "methods", "scheme", "servers", "server", "status", "error",
		"scanning", "manager", "store", "provider", "source", "mode", "strength", "description", "supported":
		return plainKey // about a secret, and not one
	case "value", "string", "prod", "production", "dev", "staging", "test", "header", "v":
		return kind
	}
	// Names with no separator, such as PGPASSWORD and accesstoken.
	for _, ending := range []string{"password", "secret", "apikey", "secretkey", "accesskey", "privatekey", "accesstoken", "authtoken", "apitoken", "refreshtoken", "sessiontoken"} {
		if len(word) >= len(ending) && string(word[len(word)-len(ending):]) == ending {
			return strongKey
		}
	}
	if kind == strongKey {
		return strongKey // password_confirmation, API_KEY_STRIPE
	}
	return plainKey // token_usage, auth_flow
}

// masks reports whether a value under a secret name has anything to hide.
func (r *Redactor) masks(kind keyKind, value string) bool {
	switch value {
	case "", "true", "false", "null", "True", "False", "None", "undefined", "[REDACTED]", TooDeep:
		return false
	}
	switch {
	case strings.HasPrefix(value, maskOpen) && strings.IndexByte(value, ']') == len(value)-1,
		strings.Trim(value, "*") == "",
		strings.HasPrefix(value, "${") && strings.HasSuffix(value, "}") && !strings.Contains(value, ":-"),
		r.allows(value):
		return false
	case kind == weakKey:
		count := len(value) < 6 && span(value, 0, classDigit|classDot) == len(value)
		path := value[0] == '/' && strings.Count(value, "/") > 1 && !is(value, 1, classUpper|classDigit) // as in PWD
		return !count && !path
	}
	return true
}

// fold reduces a name to its letters and digits, in lower case.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}
