package mcpspan

import (
	"crypto/sha256"
	"encoding/hex"
)

// MaxDefinitions is the largest page of definitions that is recorded.
const MaxDefinitions = 4 << 20

// List describes one of MCP's four list methods.
type List struct {
	// Kind is what is listed: "tool", "prompt", "resource" or "template".
	Kind string
	// Field holds the items in the result, and Key tells one item from another.
	Field, Key string
}

// Lists are the list methods by name.
var Lists = map[string]List{
	"tools/list":               {"tool", "tools", "name"},
	"prompts/list":             {"prompt", "prompts", "name"},
	"resources/list":           {"resource", "resources", "uri"},
	"resources/templates/list": {"template", "resourceTemplates", "uriTemplate"},
}

// HashCursor returns the value of Cursor or NextCursor. A cursor is opaque, and so could hold anything.
func HashCursor(cursor string) string {
	sum := sha256.Sum256([]byte(cursor))
	return hex.EncodeToString(sum[:8])
}
