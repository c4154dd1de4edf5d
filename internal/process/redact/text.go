package redact

import (
	"strings"
	"unicode/utf8"
)

const (
	// lookBack is how far behind itself a rule can begin, and so how far past a cap the scan must go.
	lookBack = 4096
	// maxFirstBuffer limits what is allocated at the first replacement, since the cap may end the scan long before the text ends.
	maxFirstBuffer = 64 << 10
	// maxColourCode is how far the end of a terminal's colour code is looked for.
	maxColourCode = 24
	// telegramSecretSize is the length of what follows the colon in a Telegram bot's token.
	telegramSecretSize = 35
	// noMatch is what a rule returns in place of an offset when it has found nothing.
	noMatch = 0
)

// scanner makes one pass over free text. It copies nothing until it has something to replace.
// Each of its rules takes the offset at which it may apply, and returns the offset at which the scan goes on, or noMatch.
type scanner struct {
	*Redactor
	s       string
	out     []byte
	copied  int // What s holds before this offset is in out, or was replaced there.
	notBlob int // No blob starts before this offset.
}

// text masks free text. It may stop once it has more than limit bytes.
func (r *Redactor) text(s string, limit int) string {
	// The user's patterns go first, while what they look for is still whole.
	for _, p := range r.patterns {
		s = p.ReplaceAllStringFunc(s, func(match string) string {
			if r.allows(match) {
				return match
			}
			return p.mask
		})
	}
	sc := scanner{Redactor: r, s: s}
	i := 0
	for i < len(s) && len(sc.out)+i-sc.copied <= limit+lookBack {
		// Each skip is bounded, so that the cap is checked often enough in a long text with nothing to mask.
		i = skip(s[:min(len(s), i+lookBack)], i)
		if i == len(s) {
			break
		}
		switch class := classes[s[i]]; {
		case class&classAlnum != 0:
			i = sc.word(i)
		case class&classTrigger != 0:
			i = max(sc.trigger(i), i+1)
		default:
			i++
		}
	}
	if sc.out == nil {
		return s[:i]
	}
	return string(append(sc.out, s[sc.copied:i]...))
}

// replace puts text in place of s[start:end] and returns end.
func (sc *scanner) replace(start, end int, text string) int {
	if sc.out == nil {
		sc.out = make([]byte, 0, min(len(sc.s), maxFirstBuffer)+len(text))
	}
	sc.out = append(sc.out, sc.s[sc.copied:max(start, sc.copied)]...)
	sc.out = append(sc.out, text...)
	sc.copied = end
	return end
}

// mask replaces s[start:end] with a rule's mask, unless the user allows that value. It returns end.
func (sc *scanner) mask(start, end int, rule string) int {
	if sc.allows(sc.s[start:end]) {
		return end
	}
	return sc.replace(start, end, mask(rule))
}

// word applies the rules that begin at a run of letters and digits. It never returns noMatch.
func (sc *scanner) word(i int) int {
	s := sc.s
	end := runEnd(s, i+1, classAlnum)
	if i+1 < len(s) && s[i+1] < utf8.RuneSelf && firstPairs[s[i]][s[i+1]] {
		if start, stop, rule := matchShape(s, i); rule != "" {
			return sc.mask(start, stop, rule)
		}
	}
	if startsCard(s[i]) && end-i >= firstGroupDigits {
		if stop := matchCard(s, i); stop != noMatch {
			return sc.mask(i, stop, "card-number")
		}
	}
	if end-i >= longWord && i >= sc.notBlob {
		return max(sc.blob(i), end)
	}
	return end
}

// trigger applies the rules that begin at punctuation.
func (sc *scanner) trigger(i int) int {
	s := sc.s
	switch s[i] {
	case ':':
		return sc.colon(i)
	case '=':
		return sc.assignment(i, i+1)
	case '-':
		if strings.HasPrefix(s[i:], pemDashes) {
			return sc.privateKey(i)
		}
		return sc.flag(i)
	case '%':
		return sc.percent(i)
	case '\\':
		return afterEscape(s, i)
	case '\x1b':
		return afterColourCode(s, i)
	case '@':
		return sc.email(i)
	case '[':
		if strings.HasPrefix(s[i:], maskOpen) { // An earlier pass left this mask, and the name of its rule is no secret name.
			return runEnd(probe(s, i), i+len(maskOpen), classLower|classDigit|classDash)
		}
		return sc.foreignCut(i)
	}
	return noMatch
}

// colon applies the rules for a URL's scheme, a Telegram bot's token, and "name: value".
func (sc *scanner) colon(i int) int {
	s := sc.s
	if strings.HasPrefix(s[i:], "://") || strings.HasPrefix(s[i:], `:\/\/`) {
		return sc.userInfo(i+strings.Index(s[i:], "/")+len("//"), ":", "@")
	}
	if is(s, i-1, classDigit) && strings.HasPrefix(s[i:], ":AA") {
		start := i + 1
		if end := runEnd(probe(s, i), start, classWord); end-start == telegramSecretSize {
			return sc.mask(start, end, "telegram-token")
		}
	}
	return sc.assignment(i, i+1)
}

// afterEscape passes over an escape in JSON that was cut, and so is read as free text. The n of \n is no part of the next word.
func afterEscape(s string, i int) int {
	if strings.HasPrefix(s[i:], `\u`) && runEnd(probe(s, i), i+len(`\u`), classHex) >= i+unicodeEscapeSize {
		return i + unicodeEscapeSize
	}
	if oneOf(s, i+1, "nrt") && !strings.HasPrefix(s[i+1:], "npm_") {
		return i + len(`\n`)
	}
	return noMatch
}

// afterColourCode passes over a terminal's colour code, whose final m is no part of the next word.
func afterColourCode(s string, i int) int {
	m := strings.IndexByte(s[i:min(len(s), i+maxColourCode)], 'm')
	if m > 0 && strings.Trim(s[i+1:i+m], "[0123456789;") == "" {
		return i + m + 1
	}
	return noMatch
}

// email masks the address around the @ at i, if the user has asked for that.
func (sc *scanner) email(i int) int {
	if !sc.config.MaskEmails {
		return noMatch
	}
	s := sc.s
	start := i
	for start > max(sc.copied, i-maxProbe) && (is(s, start-1, className) || s[start-1] == '+') {
		start--
	}
	end := trimDots(s, runEnd(probe(s, i), i+1, className))
	// A domain has a name before its last dot and a letter after it, which the version in package@1.2.3 has not.
	dot := strings.LastIndexByte(s[i:end], '.')
	if start == i || dot < len("@x") || !is(s, i+dot+1, classLower|classUpper) {
		return noMatch
	}
	return sc.mask(start, end, "email")
}
