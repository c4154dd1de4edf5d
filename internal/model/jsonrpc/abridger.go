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
	// hardLimit stops even those, in a batch or an object with no end of members.
	hardLimit = budget + 1<<20
	// maxKeptDepth is the nesting below which values are emptied.
	maxKeptDepth = 200
)

// Abridger takes in one message of any size and keeps a bounded one that is still valid JSON.
// It shortens long strings and, in the largest messages, empties nested values.
// The zero value is ready for use.
type Abridger struct {
	out  []byte
	size int64
	cut  bool

	scanning  bool
	batch     bool
	depth     int
	skipBelow int // while positive, nothing at this depth or deeper is kept
	inString  bool
	escaped   bool  // the last byte was a backslash inside a string
	room      int   // for the current string
	dropped   int64 // of the current string
}

// Abridged is a message that has passed through an Abridger.
type Abridged struct {
	Text []byte
	// Size is the length of the original.
	Size int64
	Cut  bool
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
		a.scanning, a.out = true, make([]byte, 0, maxString+4<<10)
		a.scan(held)
	}
	a.scan(p)
	return len(p), nil
}

// Len returns how many bytes have been written since the last Take.
func (a *Abridger) Len() int64 { return a.size }

// Take returns the message and readies the Abridger for the next.
func (a *Abridger) Take() Abridged {
	message := Abridged{Text: a.out, Size: a.size, Cut: a.cut}
	*a = Abridger{}
	return message
}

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

func (a *Abridger) punctuation(p []byte) {
	switch p[0] {
	case '"':
		a.inString, a.room, a.dropped = true, maxString, 0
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

// skipIfOver drops the rest of the current object or list, if it is one that can be spared.
func (a *Abridger) skipIfOver() {
	essential := 2 // the message, and its params, result or error
	if a.batch {
		essential++
	}
	over := a.depth > maxKeptDepth || len(a.out) > budget && a.depth > essential || len(a.out) > hardLimit-64<<10 && a.depth == essential
	if over && a.skipBelow == 0 {
		a.skipBelow, a.cut = a.depth, true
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
		if end += next; !a.escapes(p, end) {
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
	return ((i-start)%2 == 1) != (start == 0 && a.escaped)
}

func (a *Abridger) keepString(p []byte) {
	n := min(len(p), a.room)
	a.keep(p[:n])
	a.room -= n
	a.dropped += int64(len(p) - n)
}

// closeCut backs away from a split escape or character, and says how much is missing.
func (a *Abridger) closeCut() {
	end := len(a.out)
	if slash := bytes.LastIndexByte(a.out[max(end-6, 0):], '\\'); slash >= 0 {
		end = len(bytes.TrimRight(a.out[:max(end-6, 0)+slash], `\`))
	} else if last := a.out[end-1]; last >= utf8.RuneSelf {
		for end--; end > len(a.out)-utf8.UTFMax && a.out[end-1] >= utf8.RuneSelf && !utf8.RuneStart(a.out[end]); {
			end--
		}
	}
	a.cut = true
	a.out = fmt.Appendf(a.out[:end], "...[%d bytes truncated]", a.dropped+int64(len(a.out)-end))
}
