package attach

import (
	"bytes"

	"github.com/tailscale/hujson"
)

// members returns pointers to an object's members. Any other value has none, and nor has nil.
func members(value *hujson.Value) []*hujson.ObjectMember {
	if value == nil {
		return nil
	}
	object, ok := value.Value.(*hujson.Object)
	if !ok {
		return nil
	}
	all := make([]*hujson.ObjectMember, len(object.Members))
	for i := range object.Members {
		all[i] = &object.Members[i]
	}
	return all
}

// memberIndex returns where an object has a member, or -1. Of several with one name it takes the last, as JSON parsers do.
func memberIndex(object *hujson.Value, name string) int {
	index := -1
	for i, candidate := range members(object) {
		if text, _ := stringOf(&candidate.Name); text == name {
			index = i
		}
	}
	return index
}

// member returns the value of an object's member, or nil. The pointer holds until a member is added or removed.
func member(object *hujson.Value, name string) *hujson.Value {
	index := memberIndex(object, name)
	if index < 0 {
		return nil
	}
	return &members(object)[index].Value
}

// stringOf returns a value's text, and whether it is a string.
func stringOf(value *hujson.Value) (string, bool) {
	if value == nil || value.Value.Kind() != '"' {
		return "", false
	}
	return value.Value.(hujson.Literal).String(), true
}

// indentOf returns the line break and indentation that end the space before a value, without any comments in that space.
func indentOf(space hujson.Extra) hujson.Extra {
	before := bytes.TrimRight(space, " \t")
	if rest, found := bytes.CutSuffix(before, []byte("\n")); found {
		before = bytes.TrimSuffix(rest, []byte("\r"))
	}
	return bytes.Clone(space[len(before):])
}

// startsLine reports whether a value is the first thing on its line.
func startsLine(value *hujson.Value) bool {
	return bytes.Contains(indentOf(value.BeforeExtra), []byte("\n"))
}
