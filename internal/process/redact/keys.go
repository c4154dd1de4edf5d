package redact

import (
	"slices"
	"strings"
	"unicode"
)

const (
	// keyRule names the mask of a value that is secret for its name.
	keyRule = "secret-key"
	// maxKeySize is how much of the end of a name is read.
	maxKeySize = 96
	// maxCount is the length up to which a number under a weakKey is taken for a count.
	maxCount = 5
	// lowerCaseBit turns an ASCII letter into lower case.
	lowerCaseBit = 0x20
)

// keyKind is what a name says about its value. A greater kind masks more.
type keyKind uint8

const (
	// plainKey says nothing, so the value is judged by its shape alone.
	plainKey keyKind = iota
	// weakKey is also an everyday word or a count, as in "unexpected token: x" and "first_token": 12.
	weakKey
	// strongKey always names a secret, as "password" does.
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
		i = runEnd(name, i, classUpper)
		if i-start > 1 && is(name, i, classLower) && name[i:runEnd(name, i, classLower)] != "s" {
			i-- // The last capital begins the next word, as in APIKey. The s of IDs is no word.
		} else {
			i = runEnd(name, i, classLower)
		}
		for j := start; j < i; j++ {
			buffer[j] = name[j] | lowerCaseBit
		}
		kind = kindAfter(kind, previous, buffer[start:i])
		previous = buffer[start:i]
	}
	return kind
}

// joinedEndings end the secret names that have no separator, such as PGPASSWORD and accesstoken.
var joinedEndings = [...]string{
	"password", "secret", "apikey", "secretkey", "accesskey", "privatekey",
	"accesstoken", "authtoken", "apitoken", "refreshtoken", "sessiontoken",
}

// kindAfter returns the kind of a name after one more word, given its kind so far and the word before. Both are in lower case.
func kindAfter(kind keyKind, previous, word []byte) keyKind {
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
		return plainKey // The value is about a secret, and is not one.
	case "value", "string", "prod", "production", "dev", "staging", "test", "header", "v":
		return kind
	}
	for _, ending := range &joinedEndings {
		if len(word) >= len(ending) && string(word[len(word)-len(ending):]) == ending {
			return strongKey
		}
	}
	if kind == strongKey {
		return strongKey // A strong name stays one, as in password_confirmation and API_KEY_STRIPE.
	}
	return plainKey // A weak name does not, as in token_usage and auth_flow.
}

// masks reports whether a value under a secret name has anything to hide.
func (r *Redactor) masks(kind keyKind, value string) bool {
	if isPlaceholder(value) || r.allows(value) {
		return false
	}
	if kind != weakKey {
		return true
	}
	isCount := len(value) <= maxCount && runEnd(value, 0, classDigit|classDot) == len(value)
	// A path is the usual value of PWD.
	isPath := value[0] == '/' && strings.Count(value, "/") > 1 && !is(value, 1, classUpper|classDigit)
	return !isCount && !isPath
}

// isPlaceholder reports whether a value is empty, a constant, masked already, or a variable such as ${API_KEY} with no default.
func isPlaceholder(value string) bool {
	switch value {
	case "", "true", "false", "null", "True", "False", "None", "undefined", "[REDACTED]", TooDeep:
		return true
	}
	return strings.HasPrefix(value, maskOpen) && strings.IndexByte(value, ']') == len(value)-1 ||
		strings.Trim(value, "*") == "" ||
		strings.HasPrefix(value, "${") && strings.HasSuffix(value, "}") && !strings.Contains(value, ":-")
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
