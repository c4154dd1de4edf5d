package jsonrpc

import (
	"strings"

	"github.com/tidwall/gjson"
)

// ParseCut reads a message of which only the two ends are left. The mark stood between them.
// The cut ignores syntax, so the head is read forwards and the tail backwards.
func ParseCut(head, mark, tail string) (Message, bool) {
	var f fields
	f.read(gjson.Parse(head))
	outer, inner := tailMembers(tail)
	// The member that the cut runs through ends where the tail's whole members begin.
	rest := mark + tail[:outer]
	switch {
	case f.Params != "" && strings.HasSuffix(head, f.Params):
		f.Params += rest
	case f.Result != "" && strings.HasSuffix(head, f.Result):
		f.Result += rest
		if inner >= 0 && gjson.Get("{"+tail[inner+1:outer], "isError").Type == gjson.True {
			f.IsError = true
		}
	}
	if outer < len(tail)-1 {
		f.read(gjson.Parse("{" + tail[outer+1:]))
	}
	f.Cut = true
	message := f.message()
	return message, message.Kind != 0
}

// tailMembers finds where whole members begin in the end of a message. Outer is the offset of the first comma between
// the message's own members, or else of its closing brace. Inner is the first comma before that between the members of
// its params or result, or -1.
func tailMembers(tail string) (outer, inner int) {
	outer = max(len(tail)-1, 0)
	inner = -1
	depth := 0
	inString := false
	for i := len(tail) - 1; i >= 0; i-- {
		switch c := tail[i]; {
		case c == '"':
			escapes := i - len(strings.TrimRight(tail[:i], `\`))
			if escapes == i {
				return outer, inner // The cut may have taken a backslash, so this quote cannot be judged.
			}
			if escapes%2 == 0 {
				inString = !inString
			}
		case inString:
		case c == '}' || c == ']':
			depth++
		case c == '{' || c == '[':
			depth--
		case c == ',' && depth == 1:
			outer, inner = i, -1
		case c == ',' && depth == 2:
			inner = i
		}
	}
	return outer, inner
}
