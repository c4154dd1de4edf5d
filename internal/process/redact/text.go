package redact

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
)

const (
	pemBegin = "-----BEGIN "
	pemEnd   = "-----END "
	pemRule  = "private-key"
	minBlob  = 256
	// lookBack is how far behind itself a rule can begin, and so how far past a cap the scan must go.
	lookBack = 4096
)

// scanner makes one pass over free text. It copies nothing until it has something to replace.
type scanner struct {
	*Redactor
	s       string
	out     []byte
	copied  int // s[:copied] is in out
	notBlob int // no blob starts before here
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
	t := scanner{Redactor: r, s: s}
	i := 0
	for i < len(s) && len(t.out)+i-t.copied <= limit+lookBack {
		if i = skip(s[:min(len(s), i+lookBack)], i); i == len(s) {
			break
		}
		switch class := classes[s[i]]; {
		case class&classAlnum != 0:
			i = t.word(i)
		case class&classTrigger != 0:
			i = max(t.trigger(i), i+1)
		default:
			i++
		}
	}
	if t.out == nil {
		return s[:i]
	}
	return string(append(t.out, s[t.copied:i]...))
}

// replace puts text in place of s[start:end] and returns end.
func (t *scanner) replace(start, end int, text string) int {
	if t.out == nil {
		t.out = make([]byte, 0, min(len(t.s), 1<<16)+len(text))
	}
	t.out = append(append(t.out, t.s[t.copied:max(start, t.copied)]...), text...)
	t.copied = end
	return end
}

func (t *scanner) mask(start, end int, rule string) int {
	if t.allows(t.s[start:end]) {
		return end
	}
	return t.replace(start, end, mask(rule))
}

// word handles the run of letters and digits at i, and returns where to go on.
func (t *scanner) word(i int) int {
	s := t.s
	end := span(s, i+1, classAlnum)
	if end < len(s) || end-i > 1 {
		if s[i+1] < 128 && firstPairs[s[i]][s[i+1]] {
			if start, stop, rule := matchShape(s, i); rule != "" {
				return t.mask(start, stop, rule)
			}
		}
	}
	if startsCard(s[i]) && end-i >= 4 {
		if stop := matchCard(s, i); stop > 0 {
			return t.mask(i, stop, "card-number")
		}
	}
	if end-i >= longWord && i >= t.notBlob {
		return max(t.blob(i), end)
	}
	return end
}

// trigger handles the punctuation at i. It returns where to go on, or 0 for the next byte.
func (t *scanner) trigger(i int) int {
	s := t.s
	switch s[i] {
	case ':':
		if strings.HasPrefix(s[i:], "://") || strings.HasPrefix(s[i:], `:\/\/`) {
			return t.userInfo(i+strings.Index(s[i:], "/")+len("//"), ":", "@")
		}
		if end := span(probe(s, i), i+1, classWord); is(s, i-1, classDigit) && end-i == 36 && strings.HasPrefix(s[i:], ":AA") {
			return t.mask(i+1, end, "telegram-token")
		}
		return t.assignment(i, i+1)
	case '=':
		return t.assignment(i, i+1)
	case '-':
		if strings.HasPrefix(s[i:], "-----") {
			return t.privateKey(i)
		}
		return t.flag(i)
	case '%':
		return t.percent(i)
	case '\\': // in JSON that was cut, the n of \n is no part of the next word
		if strings.HasPrefix(s[i:], `\u`) && span(probe(s, i), i+2, classHex) >= i+6 {
			return i + 6
		}
		if i+1 < len(s) && strings.IndexByte("nrt", s[i+1]) >= 0 && !strings.HasPrefix(s[i+1:], "npm_") {
			return i + 2
		}
	case '\x1b': // nor is the m of a colour code
		if end := strings.IndexByte(s[i:min(len(s), i+24)], 'm'); end > 0 && strings.Trim(s[i+1:i+end], "[0123456789;") == "" {
			return i + end + 1
		}
	case '@':
		return t.email(i)
	case '[':
		if strings.HasPrefix(s[i:], maskOpen) {
			return span(probe(s, i), i+len(maskOpen), classLower|classDigit|classDash)
		}
		return t.foreignCut(i)
	}
	return 0
}

// percent reads through URL encoding.
func (t *scanner) percent(i int) int {
	s := t.s
	switch {
	case !is(s, i+1, classHex) || !is(s, i+2, classHex):
		return 0
	case strings.HasPrefix(s[i:], "%3A%2F%2F"):
		return max(t.userInfo(i+9, "%3A", "%40"), i+3)
	case strings.EqualFold(s[i:i+3], "%3D"):
		return max(t.assignment(i, i+3), i+3)
	}
	return i + 3
}

// userInfo masks the password of the URL whose authority starts at i.
func (t *scanner) userInfo(i int, colon, at string) int {
	authority := probe(t.s, i)[min(i, len(t.s)):]
	if end := strings.IndexAny(authority, " \t\r\n\"<>"); end >= 0 {
		authority = authority[:end]
	}
	user, rest, found := strings.Cut(authority, colon)
	if !found || strings.ContainsAny(user, "/?#[") {
		return 0
	}
	// People leave / and # unescaped in passwords, but a number before one is a port.
	if port := span(rest, 0, classDigit); port > 0 && port < len(rest) && strings.IndexByte("/?#,%", rest[port]) >= 0 {
		return 0
	}
	first := strings.Index(rest, at)
	if first <= 0 {
		return 0
	}
	if end := strings.IndexAny(rest[first:], "/?#,"); end >= 0 {
		rest = rest[:first+end]
	}
	start := i + len(user) + len(colon)
	end := start + strings.LastIndex(rest, at)
	if !t.masks(strongKey, t.s[start:end]) {
		return end + len(at)
	}
	// The user can be a token too.
	if from, to, rule := t.shapeOf(user); rule != "" {
		t.mask(i+from, i+to, rule)
	}
	return t.mask(start, end, "url-password") + len(at)
}

func (*scanner) shapeOf(word string) (start, end int, rule string) {
	if !is(word, 0, classAlnum) {
		return 0, 0, ""
	}
	return matchShape(word, 0)
}

func privateKeyLabel(s string) bool {
	label, _, _ := strings.Cut(probe(s, 0)[len("-----"):], "-----")
	return strings.Contains(label, "PRIVATE KEY")
}

// privateKey masks a PEM block, also when one of its ends was cut off.
func (t *scanner) privateKey(i int) int {
	s := t.s
	closing := func(at int) int { return span(s, span(s, at+len(pemEnd), classUpper|classDigit|classSpace), classDash) }
	switch {
	case strings.HasPrefix(s[i:], pemBegin) && privateKeyLabel(s[i:]):
		if end := strings.Index(s[i:], pemEnd); end >= 0 {
			return t.mask(i, closing(i+end), pemRule)
		}
		return t.mask(i, len(s), pemRule)
	case strings.HasPrefix(s[i:], pemEnd) && privateKeyLabel(s[i:]):
		start := i
		for start > t.copied && (is(s, start-1, classBase64|classBreak) || s[start-1] == '\\') {
			start--
		}
		return t.mask(start, closing(i), pemRule)
	}
	return 0
}

var cutMark = regexp.MustCompile(`^\.\.\.\[(\d+) (?:chars|bytes) truncated\](\.\.\.)?`)

// foreignCut drops the word on each side of a cut made before redaction, which may be half a secret.
func (t *scanner) foreignCut(i int) int {
	s := t.s
	if !is(s, i+1, classDigit) || !strings.HasSuffix(s[:i], "...") {
		return 0
	}
	start := i - len("...")
	mark := cutMark.FindString(probe(s, start)[start:])
	if mark == "" {
		return 0
	}
	inWord := func(j int) bool { return s[j] < 128 && !is(s, j, classSpace|classBreak|classQuote) }
	end := start + len(mark)
	for floor := max(t.copied, start-maxProbe); start > floor && inWord(start-1); {
		start--
	}
	// Only the mask of an earlier pass may stay beside the mark.
	if closed := strings.LastIndexByte(s[start:i], ']'); closed >= 0 && strings.Contains(s[start:start+closed], maskOpen) {
		start += closed + 1
	}
	for strings.HasSuffix(mark, "...") && end < len(s) && inWord(end) && !strings.HasPrefix(s[end:], pemEnd) {
		end++
	}
	return t.replace(start, end, mark)
}

// blob replaces a long run of base64 with its type and size.
func (t *scanner) blob(i int) int {
	s := t.s
	start := spanBack(s, i, t.copied, classBase64)
	start += strings.LastIndexByte(s[start:i], '=') + 1
	end := span(s, i, classBase64)
	t.notBlob = end
	if end-start < minBlob {
		return 0
	}
	data := strings.TrimRight(s[start:end], "=")
	sample := data[:min(len(data), 4*maxProbe)]
	if seen := classesOf(sample); strings.Contains(sample, "=") || seen&classUpper == 0 || seen&classLower == 0 && !strings.HasSuffix(s[:start], "base64,") {
		return 0
	}
	size := len(data)
	if mark := cutMark.FindStringSubmatch(probe(s, end)[end:]); mark != nil {
		missing, _ := strconv.Atoi(mark[1])
		size, end = size+missing, span(s, end+len(mark[0]), classBase64)
	}
	head, _ := base64.RawStdEncoding.DecodeString(sample[:len(sample)/4*4])
	kind, _, _ := strings.Cut(http.DetectContentType(head), ";")
	return t.replace(start, end, fmt.Sprintf("[base64 %s, %d bytes]", kind, size*3/4))
}

func (t *scanner) email(i int) int {
	if !t.config.MaskEmails {
		return 0
	}
	s := t.s
	start := i
	for start > max(t.copied, i-maxProbe) && (is(s, start-1, className) || s[start-1] == '+') {
		start--
	}
	end := trimDots(s, span(probe(s, i), i+1, className))
	if dot := strings.LastIndexByte(s[i:end], '.'); start == i || dot < 2 || !is(s, i+dot+1, classLower|classUpper) {
		return 0
	}
	return t.mask(start, end, "email")
}
