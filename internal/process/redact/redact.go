// Package redact masks secrets in recorded text and caps its size, in time linear in the input.
// It imports no Collector package, so the processor, the SDK, the shim and the proxy share it.
package redact

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"math"
	"regexp"
	"strings"
	"unicode/utf8"
)

const (
	maskOpen = "[REDACTED:"
	// capMark ends text that this package cut, which it does only where no secret is split.
	capMark = "...[truncated]"
	// TooDeep stands in for what is nested too deeply to scan.
	TooDeep = "[DROPPED:too-deep]"
	// maxMessage is the cap on an error message, which is kept even when content is not.
	maxMessage = 512
	// MaxName is the cap on a name.
	MaxName = 256
	// maxNesting limits JSON inside strings inside JSON.
	maxNesting = 8
)

func mask(rule string) string { return maskOpen + rule + "]" }

// Text returns s with its secrets masked, no longer than the content cap. Valid JSON stays valid.
func (r *Redactor) Text(s string) string { return r.Capped(s, r.config.MaxContentBytes) }

// Message is Text for an error message.
func (r *Redactor) Message(s string) string { return r.Capped(s, maxMessage) }

// Name is Text for what is grouped by and shown in lists, such as a tool's name.
func (r *Redactor) Name(s string) string { return r.Capped(s, MaxName) }

// Capped is Text with another cap, of at least MaxName.
func (r *Redactor) Capped(s string, limit int) string { return r.value(s, limit, 0) }

// Whole is for text that is useless once cut. It returns nothing if the text is over the limit.
func (r *Redactor) Whole(s string, limit int) string {
	if len(s) > limit {
		return ""
	}
	return r.Capped(s, math.MaxInt32)
}

// Field is Text for a value that has a name, such as an attribute or a header.
func (r *Redactor) Field(name, value string) string {
	if kind := r.classify(name); kind != plainKey && r.masks(kind, value) {
		return mask(keyRule)
	}
	return r.Text(value)
}

// MaxContent returns the content cap in bytes.
func (r *Redactor) MaxContent() int { return r.config.MaxContentBytes }

// Session returns a session id, or its hash if the id is itself a credential.
func (r *Redactor) Session(id string) string {
	if r.Text(id) == id {
		return id
	}
	return digest(id)
}

func digest(credential string) string {
	sum := sha256.Sum256([]byte(credential))
	return "sha256:" + hex.EncodeToString(sum[:16])
}

// UserFrom is User for the value of a header or parameter. If that is a credential, its hash tells users apart.
func (r *Redactor) UserFrom(field, value string) string {
	if value == "" {
		return ""
	}
	if kind := r.classify(field); kind != plainKey && r.masks(kind, value) {
		value = digest(value)
	}
	return r.Name(r.User(value))
}

// User returns a user's name as it may be stored: a keyed hash if pseudonyms are on.
func (r *Redactor) User(name string) string {
	const prefix, digits = "user-", 16
	if r.config.UserHashKey == "" || name == "" {
		return r.Session(name) // one mask for all would make many users one
	}
	if hash, found := strings.CutPrefix(name, prefix); found && len(hash) == digits && span(hash, 0, classHex) == digits {
		return name // an earlier stage has hashed it
	}
	sum := hmac.New(sha256.New, []byte(r.config.UserHashKey))
	sum.Write([]byte(name))
	return prefix + hex.EncodeToString(sum.Sum(nil))[:digits]
}

// Lines redacts a stream line by line, and remembers a private key that spans several.
type Lines struct {
	InKey bool `json:"in_key,omitempty"`
	// Uncapped keeps lines of any length.
	Uncapped bool `json:"-"`
}

// keyLine matches the inside of a PEM block, bare or behind a logger's prefix.
var keyLine = regexp.MustCompile(`[A-Za-z0-9+/]{40}|=[\\n"', +]*$|^[\s"']*[A-Za-z0-9+/]*[\\n"', +]*$|Proc-Type:|DEK-Info:|Version:|Comment:`)

// Next returns the stream's next line, redacted.
func (l *Lines) Next(r *Redactor, line string) string {
	if l.InKey {
		l.InKey = keyLine.MatchString(line)
		if l.InKey || strings.Contains(line, pemEnd) {
			return mask(pemRule)
		}
	}
	if begin := strings.LastIndex(line, pemBegin); begin >= 0 && privateKeyLabel(line[begin:]) {
		l.InKey = !strings.Contains(line[begin:], pemEnd)
	}
	if l.Uncapped {
		return r.Whole(line, len(line))
	}
	return r.Text(line)
}

func (r *Redactor) value(s string, limit, nesting int) string {
	if looksLikeJSON(s) {
		if nesting >= maxNesting {
			return TooDeep
		}
		if out, ok := r.json(s, limit, nesting); ok {
			return out
		}
	}
	return cut(r.text(s, limit), limit)
}

func cut(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	end := max(limit-len(capMark), 0)
	for end > 0 && !utf8.RuneStart(s[end]) {
		end--
	}
	return s[:end] + capMark
}
