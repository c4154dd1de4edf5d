package redact

import (
	"regexp"
	"strings"
)

const (
	pemDashes = "-----"
	pemBegin  = pemDashes + "BEGIN "
	pemEnd    = pemDashes + "END "
	pemRule   = "private-key"
)

// privateKeyLabel reports whether the BEGIN or END line at the start of s is that of a private key.
func privateKeyLabel(s string) bool {
	label, _, _ := strings.Cut(probe(s, 0)[len(pemDashes):], pemDashes)
	return strings.Contains(label, "PRIVATE KEY")
}

// privateKey masks the PEM block whose BEGIN or END line is at i, also when its other end was cut off.
func (sc *scanner) privateKey(i int) int {
	s := sc.s
	switch {
	case strings.HasPrefix(s[i:], pemBegin) && privateKeyLabel(s[i:]):
		if end := strings.Index(s[i:], pemEnd); end >= 0 {
			return sc.mask(i, afterEndLine(s, i+end), pemRule)
		}
		return sc.mask(i, len(s), pemRule)
	case strings.HasPrefix(s[i:], pemEnd) && privateKeyLabel(s[i:]):
		start := i
		for start > sc.copied && (is(s, start-1, classBase64|classBreak) || s[start-1] == '\\') {
			start--
		}
		return sc.mask(start, afterEndLine(s, i), pemRule)
	}
	return noMatch
}

// afterEndLine returns the offset just past the END line that begins at i.
func afterEndLine(s string, i int) int {
	labelEnd := runEnd(s, i+len(pemEnd), classUpper|classDigit|classSpace)
	return runEnd(s, labelEnd, classDash)
}

// Lines redacts a stream line by line, and remembers a private key that spans several. The zero value is ready for use.
// It is saved as JSON beside a log's bookmark.
type Lines struct {
	// InKey is set while the stream is inside a private key.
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
