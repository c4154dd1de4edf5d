package jsonrpc

import (
	"bytes"
	"fmt"
	"unicode/utf8"
)

const (
	// verbatim is how much is taken without looking at it, which is all of nearly every message.
	verbatim = 64 << 10
	// maxString is how much of each string is kept.
	maxString = 64 << 10
	// budget is the size from which only the members that identify a message and its outcome are kept.
	budget = 4 << 20
	// overBudgetString is enough for an id, a method, a tool's name or an error.
	overBudgetString = 1 << 10
	// hardLimit is the size from which nothing at all is kept, which a huge batch or a huge number of members can reach.
	hardLimit = budget + 1<<20
	// lastMembers is the size from which params and results are closed, to leave room for an id that follows them.
	lastMembers = hardLimit - 64<<10
	// maxKeptDepth is the nesting below which values are emptied.
	maxKeptDepth = 200
	// longestEscape is the length of an escape such as \u00e9.
	longestEscape = 6
)

// Abridger takes in one message of any size and keeps a bounded one that is still valid JSON.
// It shortens long strings and, in the largest messages, empties nested values.
// The zero value is ready for use. It is not safe for concurrent use.
type Abridger struct {
	out  []byte
	size int64
	cut  bool

	scanning  bool // The message has outgrown verbatim, so the fields below are in use.
	batch     bool
	depth     int
	skipBelow int // While this is positive, nothing at this depth or deeper is kept.
	inString  bool
	escaped   bool  // The last byte was a backslash inside a string.
	room      int   // This many more bytes of the current string may be kept.
	dropped   int64 // This many bytes of the current string were not kept.
}

// Abridged is a message that has passed through an Abridger.
type Abridged struct {
	Text []byte
	// Size is the length of the original.
	Size int64
	// Cut means that Text lacks part of the original.
	Cut bool
}

// Messages parses the abridged text.
func (a Abridged) Messages() []Message {
	messages := Parse(string(a.Text))
	for i := range messages {
		messages[i].Cut = a.Cut
	}
	if len(messages) == 1 {
		messages[0].Size = a.Size
	}
	return messages
}

// ParseAny is Parse for text of any size.
func ParseAny(text string) []Message {
	if len(text) <= verbatim {
		return Parse(text)
	}
	var a Abridger
	_, _ = a.Write([]byte(text))
	return a.Take().Messages()
}

// Write adds the next bytes of the message. It never fails.
func (a *Abridger) Write(p []byte) (int, error) {
	a.size += int64(len(p))
	if !a.scanning {
		if a.size <= verbatim {
			a.out = append(a.out, p...)
			return len(p), nil
		}
		held := a.out
		a.scanning = true
		a.out = make([]byte, 0, maxString+4<<10) // This fits the usual case, a message with one long string.
		a.scan(held)
	}
	a.scan(p)
	return len(p), nil
}

// Len returns how many bytes have been written since the last Take.
func (a *Abridger) Len() int64 { return a.size }

// Take returns the message and readies the Abridger for the next. The caller owns the message's Text.
func (a *Abridger) Take() Abridged {
	message := Abridged{Text: a.out, Size: a.size, Cut: a.cut}
	*a = Abridger{}
	return message
}

// structural marks the bytes that change the scan's state outside a string.
var structural = [256]bool{'"': true, '{': true, '}': true, '[': true, ']': true, ',': true}

func (a *Abridger) scan(p []byte) {
	for len(p) > 0 {
		if a.inString {
			p = a.scanString(p)
			continue
		}
		n := 0
		for n < len(p) && !structural[p[n]] {
			n++
		}
		a.keep(p[:n])
		if n == len(p) {
			return
		}
		a.punctuation(p[n : n+1])
		p = p[n+1:]
	}
}

// punctuation takes one structural byte.
func (a *Abridger) punctuation(p []byte) {
	switch p[0] {
	case '"':
		a.inString = true
		a.room = maxString
		a.dropped = 0
		if len(a.out) > budget {
			a.room = overBudgetString
		}
	case '{', '[':
		a.batch = a.batch || a.depth == 0 && p[0] == '['
		a.depth++
		a.keep(p)
		a.skipIfOver()
		return
	case '}', ']':
		if a.depth == a.skipBelow {
			a.skipBelow = 0
		}
		a.depth--
	case ',':
		a.skipIfOver()
	}
	a.keep(p)
}

// skipIfOver drops the rest of the current object or list, if the message is too large and can do without it.
func (a *Abridger) skipIfOver() {
	essential := 2 // These levels are the message itself, and its params, result or error.
	if a.batch {
		essential++
	}
	over := a.depth > maxKeptDepth ||
		len(a.out) > budget && a.depth > essential ||
		len(a.out) > lastMembers && a.depth == essential
	if over && a.skipBelow == 0 {
		a.skipBelow = a.depth
		a.cut = true
	}
}

func (a *Abridger) keep(p []byte) {
	if a.skipBelow == 0 && len(a.out) < hardLimit {
		a.out = append(a.out, p...)
	}
}

// scanString consumes p up to the end of the current string, and returns the rest.
func (a *Abridger) scanString(p []byte) []byte {
	end := 0
	for {
		next := bytes.IndexByte(p[end:], '"')
		if next < 0 {
			a.escaped = a.escapes(p, len(p))
			a.keepString(p)
			return nil
		}
		end += next
		if !a.escapes(p, end) {
			break
		}
		end++
	}
	a.keepString(p[:end])
	a.inString, a.escaped = false, false
	if a.dropped > 0 && a.skipBelow == 0 {
		a.closeCut()
	}
	a.keep(p[end : end+1])
	return p[end+1:]
}

// escapes reports whether the byte at i follows a backslash that is not itself escaped.
func (a *Abridger) escapes(p []byte, i int) bool {
	start := i
	for start > 0 && p[start-1] == '\\' {
		start--
	}
	odd := (i-start)%2 == 1
	if start == 0 && a.escaped { // The run of backslashes began in the previous write.
		return !odd
	}
	return odd
}

func (a *Abridger) keepString(p []byte) {
	n := min(len(p), a.room)
	a.keep(p[:n])
	a.room -= n
	a.dropped += int64(len(p) - n)
}

// closeCut ends a shortened string with a mark that says how much is missing.
// It first backs away from an escape or a character that the cut may have split.
func (a *Abridger) closeCut() {
	end := len(a.out)
	near := max(end-longestEscape, 0)
	if slash := bytes.LastIndexByte(a.out[near:], '\\'); slash >= 0 {
		end = len(bytes.TrimRight(a.out[:near+slash], `\`))
	} else if a.out[end-1] >= utf8.RuneSelf {
		end--
		for end > len(a.out)-utf8.UTFMax && a.out[end-1] >= utf8.RuneSelf && !utf8.RuneStart(a.out[end]) {
			end--
		}
	}
	missing := a.dropped + int64(len(a.out)-end)
	a.cut = true
	a.out = fmt.Appendf(a.out[:end], "...[%d bytes truncated]", missing)
}
