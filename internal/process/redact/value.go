package redact

import "strings"

// The functions here find where a value ends in free text, once a secret name has been found before it.

// anyMask begins our own masks, and the plain [REDACTED] that other programs write.
const anyMask = "[REDACTED"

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
	backslashes := 0
	for end = start; ; end++ {
		switch {
		case end == len(s) || is(s, end, classBreak):
			return start, end, true
		case s[end] == quote && backslashes%(2*escapes+2) == escapes: // Each level of nesting doubles the backslashes.
			return start, end - escapes, true
		case s[end] == '\\':
			backslashes++
		default:
			backslashes = 0
		}
	}
}

// bareEnd returns the end of the unquoted value at i. Passwords hold any punctuation,
// so punctuation ends a value only where something else visibly begins.
func bareEnd(s string, i int, inQuery bool) int {
	if strings.HasPrefix(s[i:], anyMask) {
		if end := strings.IndexByte(probe(s, i)[i:], ']'); end > 0 {
			return i + end + 1
		}
	}
	end := i
	if strings.HasPrefix(s[i:], "${") { // The brace that closes a variable's name does not end the value.
		if nameEnd := runEnd(s, i+len("${"), classWord); oneOf(s, nameEnd, "}") {
			end = nameEnd + 1
		}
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
			if inQuery && strings.HasPrefix(s[end:], "%26") && startsAssignment(s, end+percentSize) {
				return end
			}
		case ';', ',':
			next := end + 1
			if next == len(s) || is(s, next, classSpace|classBreak|classQuote) ||
				strings.HasPrefix(s[next:], `\"`) || startsAssignment(s, next) {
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

// startsAssignment reports whether name= begins at i.
func startsAssignment(s string, i int) bool {
	end := runEnd(probe(s, i), i, className)
	return end > i && (strings.HasPrefix(s[end:], "=") || strings.HasPrefix(s[end:], "%3D"))
}

// endsValue reports whether the quote, bracket or escape at i closes what is around a value.
func endsValue(s string, i int) bool {
	if s[i] == '\\' {
		return strings.HasPrefix(s[i:], `\n`) && startsAssignment(s, i+2) || is(s, i+1, classQuote) && endsValue(s, i+1)
	}
	return i+1 == len(s) || oneOf(s, i+1, " \t\r\n,;}])\"'\\")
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
