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
	members, inner := tailMembers(tail)
	// The member that the cut runs through ends where the tail's whole members begin.
	rest := mark + tail[:members]
	switch {
	case f.Params != "" && strings.HasSuffix(head, f.Params):
		f.Params += rest
	case f.Result != "" && strings.HasSuffix(head, f.Result):
		f.Result += rest
		if inner >= 0 && gjson.Get("{"+tail[inner+1:members], "isError").Type == gjson.True {
			f.IsError = true
		}
	}
	if members < len(tail)-1 {
		f.read(gjson.Parse("{" + tail[members+1:]))
	}
	f.Cut = true
	message := f.message()
	return message, message.Kind != 0
}

// tailMembers returns the offset of the first comma between members of the outermost object, or of its
// closing brace. It also returns the first comma one level further in before that, or -1.
func tailMembers(tail string) (outer, inner int) {
	outer, inner = max(len(tail)-1, 0), -1
	depth, inString := 0, false
	for i := len(tail) - 1; i >= 0; i-- {
		switch c := tail[i]; {
		case c == '"':
			escapes := i - len(strings.TrimRight(tail[:i], `\`))
			if escapes == i {
				return outer, inner // the cut may have taken a backslash
			}
			inString = inString != (escapes%2 == 0)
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
