package redact

import "strings"

const (
	// percentSize is the length of one byte in URL encoding, such as %3D.
	percentSize = 3
	// encodedSchemeEnd is "://" in URL encoding.
	encodedSchemeEnd = "%3A%2F%2F"
)

// percent reads through URL encoding, so that a URL inside another's query gets the same rules.
func (sc *scanner) percent(i int) int {
	s := sc.s
	next := i + percentSize
	switch {
	case !is(s, i+1, classHex) || !is(s, i+2, classHex):
		return noMatch
	case strings.HasPrefix(s[i:], encodedSchemeEnd):
		return max(sc.userInfo(i+len(encodedSchemeEnd), "%3A", "%40"), next)
	case strings.EqualFold(s[i:next], "%3D"):
		return max(sc.assignment(i, next), next)
	}
	return next
}

// userInfo masks the password of the URL whose authority starts at i. Colon and at are those signs as the URL spells them.
func (sc *scanner) userInfo(i int, colon, at string) int {
	authority := probe(sc.s, i)[min(i, len(sc.s)):]
	if end := strings.IndexAny(authority, " \t\r\n\"<>"); end >= 0 {
		authority = authority[:end]
	}
	user, rest, found := strings.Cut(authority, colon)
	if !found || strings.ContainsAny(user, "/?#[") {
		return noMatch
	}
	// People leave / and # unescaped in passwords, but a number before one is a port.
	if port := runEnd(rest, 0, classDigit); port > 0 && oneOf(rest, port, "/?#,%") {
		return noMatch
	}
	firstAt := strings.Index(rest, at)
	if firstAt <= 0 {
		return noMatch
	}
	// A password may hold an @ too, so it runs to the last one before the path.
	if end := strings.IndexAny(rest[firstAt:], "/?#,"); end >= 0 {
		rest = rest[:firstAt+end]
	}
	start := i + len(user) + len(colon)
	end := start + strings.LastIndex(rest, at)
	if !sc.masks(strongKey, sc.s[start:end]) {
		return end + len(at)
	}
	if is(user, 0, classAlnum) { // The user can be a token too.
		if from, to, rule := matchShape(user, 0); rule != "" {
			sc.mask(i+from, i+to, rule)
		}
	}
	return sc.mask(start, end, "url-password") + len(at)
}
