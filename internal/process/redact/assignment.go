package redact

import "strings"

const (
	// maxGap is how many spaces may stand between a name and its separator.
	maxGap = 8
	// maxNameCloser is how far before its separator a name may end, behind spaces, quotes, backslashes and brackets.
	maxNameCloser = 24
	// minQuerySecret is the least length of a credential under an everyday name in a URL, such as ?key= or ?code=.
	minQuerySecret = 16
)

// assignment masks the value after the separator s[i:after], if the name before it is secret.
// It reads name=value, name: value and "name": "value", with quotes escaped to any depth.
func (sc *scanner) assignment(i, after int) int {
	s := sc.s
	name, found := nameBefore(s, i)
	if !found {
		return noMatch
	}
	text := s[name.start:name.end]
	inQuery := name.start > 0 && (s[name.start-1] == '?' || s[name.start-1] == '&') || s[i] == '%'
	kind := sc.classify(text)
	if text == "value" {
		kind = sc.announcedBefore(name.start)
	}
	if kind != plainKey {
		return sc.assignedValue(kind, name, i, after, inQuery)
	}
	if inQuery && querySecret(text) {
		if end := bareEnd(s, after, true); end-after >= minQuerySecret {
			return sc.maskValue(strongKey, after, end)
		}
	}
	return noMatch
}

// nameBounds is where the name of an assignment stands.
type nameBounds struct {
	start, end int
	quoted     bool
}

// nameBefore finds the name that stands before the separator at i.
func nameBefore(s string, i int) (nameBounds, bool) {
	end := runStart(s, i, i-maxGap, classSpace)
	inQuotes := is(s, end-1, classQuote)
	for end > max(i-maxNameCloser, 0) && (is(s, end-1, classQuote) || s[end-1] == '\\' || s[end-1] == ']') {
		end--
	}
	start := runStart(s, end, end-maxKeySize, className)
	switch {
	case start == end:
		return nameBounds{}, false
	case start > 0 && s[start-1] == '%' && end-start > 2:
		start += 2 // The 26 of %26 is no part of the name.
	case start > 0 && s[start-1] == '\\' && oneOf(s, start, "nrt"):
		start++ // The n of \n is no part of the name.
	}
	return nameBounds{start: start, end: end, quoted: inQuotes}, true
}

// assignedValue masks what follows the separator s[i:after], given that the name before it is secret.
func (sc *scanner) assignedValue(kind keyKind, name nameBounds, i, after int, inQuery bool) int {
	s := sc.s
	if after < len(s) {
		switch {
		case s[after] == '>', s[after] == '=' && s[i] == ':': // The operators => and := assign too.
			after++
		case s[after] == s[i]: // The operators == and :: do not.
			return after + 1
		}
	}
	// Spaces may come before the value, except after NAME=, which a shell reads as empty.
	start := after
	if s[i] == ':' || name.end < i {
		start = runEnd(s, after, classSpace)
	}
	if from, to, ok := quoted(s, start); ok {
		return sc.maskValue(kind, from, to)
	}
	if is(s, start, classBreak) || start == len(s) {
		return noMatch
	}
	if s[start] == '{' || s[start] == '[' {
		if end := sc.container(start); end != noMatch {
			return end
		}
	}
	spaced := start > after
	indent := runStart(s, name.start, name.start-maxProbe, classSpace)
	ownLine := spaced && (indent == 0 || is(s, indent-1, classBreak))
	end := bareEnd(s, start, inQuery)
	switch {
	case kind == headerKey && !inQuery, kind == strongKey && ownLine: // A header's or a YAML key's value may have several words.
		end = lineEnd(s, start)
	case kind == weakKey && spaced && !name.quoted && !looksRandom(s[start:end]): // It is prose, as in "bad token: expected a name".
		return noMatch
	}
	return sc.maskValue(kind, start, end)
}

// announcedBefore returns the kind of the name in "name": "DB_PASSWORD", or in YAML's form of it, that ends just before i.
func (sc *scanner) announcedBefore(i int) keyKind {
	const between = " \t\r\n\"',\\"
	text := strings.ReplaceAll(sc.s[max(i-2*maxKeySize, 0):i], `\n`, " ")
	text = strings.TrimRight(text, between)
	start := runStart(text, len(text), 0, className)
	label := strings.TrimRight(text[:start], between+":=")
	if strings.HasSuffix(label, "name") || strings.HasSuffix(label, "key") {
		return sc.classify(text[start:])
	}
	return plainKey
}

// querySecret reports whether a name that is harmless elsewhere holds a credential in a URL.
func querySecret(name string) bool {
	name = strings.ToLower(name)
	return name == "key" || name == "code" || name == "sig" || strings.HasSuffix(name, "signature")
}

// flag masks the value of a command line's --secret-name VALUE, and of curl's -u USER:PASSWORD.
func (sc *scanner) flag(i int) int {
	s := sc.s
	if i > 0 && !is(s, i-1, classSpace|classBreak|classQuote) {
		return noMatch
	}
	nameEnd := runEnd(probe(s, i), i, classWord)
	name := s[i:nameEnd]
	takesLogin := name == "-u" || name == "--user"
	kind := sc.classify(name)
	if kind == plainKey && !takesLogin {
		return noMatch
	}
	start := runEnd(s, nameEnd, classSpace)
	// In a printed list, such as '--token', 'x', the value is the next item.
	near := probe(s, nameEnd)
	if rest := strings.TrimLeft(near[nameEnd:], `\"'`); is(s, i-1, classQuote) && strings.HasPrefix(rest, ",") {
		comma := len(near) - len(rest)
		start = runEnd(s, comma+1, classSpace|classBreak)
	}
	if start == nameEnd || start == len(s) {
		return noMatch
	}
	from, to, ok := quoted(s, start)
	if !ok {
		from = start
		to = bareEnd(s, start, false)
	}
	if takesLogin {
		return sc.loginPassword(from, to)
	}
	if from < len(s) && s[from] == '-' { // The flag has no value, and this is the next one.
		return noMatch
	}
	return sc.maskValue(kind, from, to)
}

// loginPassword masks the password in s[from:to], if that is USER:PASSWORD and not a user and group id or a URL.
func (sc *scanner) loginPassword(from, to int) int {
	s := sc.s
	colon := from + strings.IndexByte(s[from:to], ':')
	if colon <= from || runEnd(s, colon+1, classDigit) == to || strings.HasPrefix(s[colon:], "://") {
		return noMatch
	}
	return sc.maskValue(strongKey, colon+1, to)
}

// maskValue masks s[start:end], which stands under a secret name, if it has anything to hide.
func (sc *scanner) maskValue(kind keyKind, start, end int) int {
	if !sc.masks(kind, sc.s[start:end]) {
		return noMatch
	}
	return sc.replace(start, end, mask(keyRule))
}

// container masks the whole list or object that opens at i, under a secret name. It passes over a schema, which only describes one.
func (sc *scanner) container(i int) int {
	s := sc.s
	// With no quote or space near it, the bracket is more likely the first character of a password.
	const near = 4
	if strings.HasPrefix(s[i:], anyMask) || !strings.ContainsAny(s[i:min(len(s), i+near)], "\"'\\ \r\n") {
		return noMatch
	}
	inside := strings.TrimLeft(probe(s, i)[i+1:], " \r\n\t\\\"'")
	if s[i] == '{' && schemaKeyword(inside[:runEnd(inside, 0, classAlnum)]) {
		return i + 1
	}
	end := i + 1
	for depth := 1; depth > 0 && end < len(s); end++ {
		switch s[end] {
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		}
	}
	return sc.replace(i, end, mask(keyRule))
}
