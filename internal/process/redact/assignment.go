package redact

import "strings"

// assignment masks the value after the separator s[i:after], if the name before it is secret.
// It reads name=value, name: value and "name": "value", with quotes escaped to any depth.
func (t *scanner) assignment(i, after int) int {
	s := t.s
	nameEnd := spanBack(s, i, i-8, classSpace)
	quotedName := is(s, nameEnd-1, classQuote)
	for nameEnd > max(i-24, 0) && (is(s, nameEnd-1, classQuote) || s[nameEnd-1] == '\\' || s[nameEnd-1] == ']') {
		nameEnd--
	}
	nameStart := spanBack(s, nameEnd, nameEnd-maxKeySize, className)
	switch {
	case nameStart == nameEnd:
		return 0
	case nameStart > 0 && s[nameStart-1] == '%' && nameEnd-nameStart > 2:
		nameStart += 2
	case nameStart > 0 && s[nameStart-1] == '\\' && strings.IndexByte("nrt", s[nameStart]) >= 0:
		nameStart++
	}
	name := s[nameStart:nameEnd]
	inQuery := nameStart > 0 && (s[nameStart-1] == '?' || s[nameStart-1] == '&') || s[i] == '%'
	kind := t.classify(name)
	if name == "value" {
		kind = t.announcedBefore(nameStart)
	}
	if kind == plainKey {
		if !inQuery || !querySecret(name) {
			return 0
		}
		if end := t.bareEnd(after, true); end-after >= 16 {
			return t.maskValue(strongKey, after, end)
		}
		return 0
	}
	if after < len(s) && (s[after] == '>' || s[after] == '=' && s[i] == ':') { // => and :=
		after++
	} else if after < len(s) && s[after] == s[i] { // == and ::
		return after + 1
	}
	start := after
	if s[i] == ':' || nameEnd < i { // NAME= followed by a space is empty
		start = span(s, after, classSpace)
	}
	if from, to, ok := quoted(s, start); ok {
		return t.maskValue(kind, from, to)
	}
	if is(s, start, classBreak) || start == len(s) {
		return 0
	}
	if s[start] == '{' || s[start] == '[' {
		if end, ok := t.container(start); ok {
			return end
		}
	}
	indent := spanBack(s, nameStart, nameStart-maxProbe, classSpace)
	ownLine := start > after && (indent == 0 || is(s, indent-1, classBreak))
	end := t.bareEnd(start, inQuery)
	switch {
	case kind == headerKey && !inQuery, kind == strongKey && ownLine:
		end = lineEnd(s, start)
	case kind == weakKey && start > after && !quotedName && !looksRandom(s[start:end]):
		return 0
	}
	return t.maskValue(kind, start, end)
}

// announcedBefore returns the kind of the name in "name": "DB_PASSWORD", or in YAML's form of it, that ends just before i.
func (t *scanner) announcedBefore(i int) keyKind {
	const between = " \t\r\n\"',\\"
	text := strings.TrimRight(strings.ReplaceAll(t.s[max(i-2*maxKeySize, 0):i], `\n`, " "), between)
	start := spanBack(text, len(text), 0, className)
	if label := strings.TrimRight(text[:start], between+":="); strings.HasSuffix(label, "name") || strings.HasSuffix(label, "key") {
		return t.classify(text[start:])
	}
	return plainKey
}

// querySecret reports whether a name that is harmless elsewhere holds a credential in a URL.
func querySecret(name string) bool {
	name = strings.ToLower(name)
	return name == "key" || name == "code" || name == "sig" || strings.HasSuffix(name, "signature")
}

// flag masks the value of a command line's --secret-name VALUE, and of curl's -u USER:PASSWORD.
func (t *scanner) flag(i int) int {
	s := t.s
	if i > 0 && !is(s, i-1, classSpace|classBreak|classQuote) {
		return 0
	}
	nameEnd := span(probe(s, i), i, classWord)
	name := s[i:nameEnd]
	login := name == "-u" || name == "--user"
	kind := t.classify(name)
	if kind == plainKey && !login {
		return 0
	}
	start := span(s, nameEnd, classSpace)
	// The next item of a printed list: '--token', 'x'
	if rest := strings.TrimLeft(probe(s, nameEnd)[nameEnd:], `\"'`); is(s, i-1, classQuote) && strings.HasPrefix(rest, ",") {
		start = span(s, len(probe(s, nameEnd))-len(rest)+1, classSpace|classBreak)
	}
	if start == nameEnd || start == len(s) {
		return 0
	}
	from, to, ok := quoted(s, start)
	if !ok {
		from, to = start, t.bareEnd(start, false)
	}
	if login {
		colon := strings.IndexByte(s[from:to], ':')
		if colon < 1 || span(s, from+colon+1, classDigit) == to || strings.HasPrefix(s[from+colon:], "://") {
			return 0 // no password, a user and group id, or a URL
		}
		kind, from = strongKey, from+colon+1
	}
	if from < len(s) && s[from] == '-' && !login {
		return 0
	}
	return t.maskValue(kind, from, to)
}

func (t *scanner) maskValue(kind keyKind, start, end int) int {
	if !t.masks(kind, t.s[start:end]) {
		return 0
	}
	return t.replace(start, end, mask(keyRule))
}

// quoted returns the inside of the string that opens at i. One that is never closed ends with its line.
func quoted(s string, i int) (start, end int, ok bool) {
	escapes := 0
	for i+escapes < len(s) && s[i+escapes] == '\\' {
		escapes++
	}
	if !is(s, i+escapes, classQuote) {
		return 0, 0, false
	}
	quote := s[i+escapes]
	start = i + escapes + 1
	for end, run := start, 0; ; end++ {
		switch {
		case end == len(s) || is(s, end, classBreak):
			return start, end, true
		case s[end] == quote && run%(2*escapes+2) == escapes: // each level of nesting doubles the backslashes
			return start, end - escapes, true
		case s[end] == '\\':
			run++
		default:
			run = 0
		}
	}
}

// container masks a whole list or object under a secret name, unless it is a schema.
func (t *scanner) container(i int) (end int, ok bool) {
	s := t.s
	if strings.HasPrefix(s[i:], "[REDACTED") || !strings.ContainsAny(s[i:min(len(s), i+4)], "\"'\\ \r\n") {
		return 0, false
	}
	first := strings.TrimLeft(probe(s, i)[i+1:], " \r\n\t\\\"'")
	if s[i] == '{' && schemaKeyword(first[:span(first, 0, classAlnum)]) {
		return i + 1, true
	}
	depth := 0
	for end = i; end < len(s) && (depth > 0 || end == i); end++ {
		switch s[end] {
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		}
	}
	return t.replace(i, end, mask(keyRule)), true
}

// bareEnd returns the end of the unquoted value at i. Passwords hold any punctuation,
// so punctuation ends a value only where something else visibly begins.
func (t *scanner) bareEnd(i int, inQuery bool) int {
	s := t.s
	if strings.HasPrefix(s[i:], "[REDACTED") {
		if end := strings.IndexByte(probe(s, i)[i:], ']'); end > 0 {
			return i + end + 1
		}
	}
	end := i
	if name := span(s, i+2, classWord); strings.HasPrefix(s[i:], "${") && strings.HasPrefix(s[name:], "}") {
		end = name + 1
	}
	for ; end < len(s) && !is(s, end, classSpace|classBreak); end++ {
		switch s[end] {
		case '\x1b':
			return end
		case '&', '#':
			if inQuery || s[end] == '&' && startsAssignment(s, end+1) {
				return end
			}
		case '%':
			if inQuery && strings.HasPrefix(s[end:], "%26") && startsAssignment(s, end+3) {
				return end
			}
		case ';', ',':
			if end+1 == len(s) || is(s, end+1, classSpace|classBreak|classQuote) || strings.HasPrefix(s[end+1:], `\"`) || startsAssignment(s, end+1) {
				return end
			}
		case '"', '\'', '`', '}', ')', '\\':
			if endsValue(s, end) {
				return end
			}
		}
	}
	return end
}

func startsAssignment(s string, i int) bool {
	end := span(probe(s, i), i, className)
	return end > i && (strings.HasPrefix(s[end:], "=") || strings.HasPrefix(s[end:], "%3D"))
}

// endsValue reports whether the quote, bracket or escape at i closes what is around a value.
func endsValue(s string, i int) bool {
	if s[i] == '\\' {
		return strings.HasPrefix(s[i:], `\n`) && startsAssignment(s, i+2) || is(s, i+1, classQuote) && endsValue(s, i+1)
	}
	return i+1 == len(s) || strings.IndexByte(" \t\r\n,;}])\"'\\", s[i+1]) >= 0
}

// lineEnd returns the end of the line, or of the quoted text around it.
func lineEnd(s string, i int) int {
	for ; i < len(s) && !is(s, i, classBreak) && !strings.HasPrefix(s[i:], `\r\n`); i++ {
		if (is(s, i, classQuote) || s[i] == '\\') && endsValue(s, i) && !strings.HasPrefix(s[i+1:], ", ") {
			break
		}
	}
	return i
}
