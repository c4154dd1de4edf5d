// Package redact takes recorded text, and gives it with its secrets masked and its size capped, in time linear in the input.
// It imports no Collector package, so the processor, the SDK, wrap and the proxy share it.
//
// A secret is found by its name (keys.go, assignment.go), by its shape (shapes.go, card.go) or by what stands around it
// (url.go, pem.go). JSON is walked value by value (json.go), and all other text is scanned in one pass (text.go).
package redact

import (
	"math"
	"unicode/utf8"
)

const (
	maskOpen = "[REDACTED:"
	// capMark ends text that this package has cut. It masks before it cuts, so no half of a secret is left.
	capMark = "...[truncated]"
	// TooDeep stands in for what is nested too deeply to scan.
	TooDeep = "[DROPPED:too-deep]"
	// maxMessage is the cap on an error message, which is kept even when content is not.
	maxMessage = 512
	// MaxName is the cap on a name.
	MaxName = 256
	// maxNesting limits JSON inside strings inside JSON.
	maxNesting = 8
	// shortestSecret is the length below which no built-in shape can match. It is that of the shortest card number.
	shortestSecret = 13
)

// mask returns what stands in for a secret that a rule has found.
func mask(rule string) string { return maskOpen + rule + "]" }

// Text returns s with its secrets masked, no longer than the content cap. Valid JSON stays valid.
func (r *Redactor) Text(s string) string { return r.Capped(s, r.config.MaxContentBytes) }

// Message is Text for an error message.
func (r *Redactor) Message(s string) string { return r.Capped(s, maxMessage) }

// Name is Text for what is grouped by and shown in lists, such as a tool's name.
func (r *Redactor) Name(s string) string { return r.Capped(s, MaxName) }

// Capped is Text with another cap, of at least MaxName.
func (r *Redactor) Capped(s string, limit int) string { return r.value(s, limit, 0) }

// Whole is Text for what is useless once cut. It returns "" if s is over the limit, and otherwise cuts nothing.
func (r *Redactor) Whole(s string, limit int) string {
	if len(s) > limit {
		return ""
	}
	return r.Capped(s, math.MaxInt32)
}

// Field is Text for a value that has a name, such as an attribute or a header.
func (r *Redactor) Field(name, value string) string {
	if r.secretByName(name, value) {
		return mask(keyRule)
	}
	return r.Text(value)
}

// secretByName reports whether a value must be masked for its name alone.
func (r *Redactor) secretByName(name, value string) bool {
	kind := r.classify(name)
	return kind != plainKey && r.masks(kind, value)
}

// MaxContent returns the content cap in bytes.
func (r *Redactor) MaxContent() int { return r.config.MaxContentBytes }

// value redacts s as JSON if it is that, and else as free text. Nesting counts the JSON strings that s lies inside.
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

// cut shortens s to limit bytes, capMark included, without splitting a character.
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
