package mcpspan

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
)

// Hashed begins the key of a definition that was replaced by its hashes.
const Hashed = "sha256:"

// Canonical returns a definition in one spelling for all that mean the same: keys in order, sets sorted,
// and no member that is null or that follows a resource's content rather than its meaning.
func Canonical(list List, definition string) string {
	var value any
	if json.Unmarshal([]byte(definition), &value) != nil {
		return ""
	}
	if object, ok := value.(map[string]any); ok && list.Kind == "resource" {
		delete(object, "size")
		if annotations, ok := object["annotations"].(map[string]any); ok {
			delete(annotations, "lastModified")
		}
	}
	// The Go SDKs leave out, or spell out, these hints at their defaults.
	if object, ok := value.(map[string]any); ok && list.Kind == "tool" {
		if annotations, ok := object["annotations"].(map[string]any); ok {
			for hint, usual := range map[string]bool{"readOnlyHint": false, "destructiveHint": true, "idempotentHint": false, "openWorldHint": true} {
				if annotations[hint] == usual {
					delete(annotations, hint)
				}
			}
		}
	}
	return Encode(tidy("", value))
}

// sets are the lists whose order means nothing.
var sets = []string{"required", "enum", "type", "anyOf", "oneOf", "allOf", "audience", "arguments", "icons", "sizes"}

func tidy(key string, value any) any {
	switch v := value.(type) {
	case map[string]any:
		for name, member := range v {
			if key != "properties" && (name == "default" || name == "const" || name == "examples") {
				continue // data, in which null and order do mean something
			}
			if v[name] = tidy(name, member); key != "properties" && !says(name, v[name]) {
				delete(v, name)
			}
		}
	case []any:
		for i := range v {
			v[i] = tidy("", v[i])
		}
		if slices.Contains(sets, key) && len(v) > 1 {
			spelled := make([]string, len(v))
			for i := range v {
				spelled[i] = Encode(v[i])
			}
			slices.Sort(spelled)
			for i := range v {
				v[i] = json.RawMessage(spelled[i])
			}
		}
	}
	return value
}

// says reports whether a member says more than its absence would.
func says(name string, value any) bool {
	switch v := value.(type) {
	case nil:
		return false
	case string:
		return v != "" || name != "description" && name != "title"
	case bool:
		return v || name != "required"
	case []any:
		return len(v) > 0 || name == "enum"
	case map[string]any:
		return len(v) > 0 || name != "annotations" && name != "properties" && name != "_meta"
	}
	return true
}

// Encode returns compact JSON with keys in order.
func Encode(value any) string {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // it was decoded from JSON
	return strings.TrimSuffix(out.String(), "\n")
}
