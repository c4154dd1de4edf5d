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
	"tools/list":               {Kind: "tool", Field: "tools", Key: "name"},
	"prompts/list":             {Kind: "prompt", Field: "prompts", Key: "name"},
	"resources/list":           {Kind: "resource", Field: "resources", Key: "uri"},
	"resources/templates/list": {Kind: "template", Field: "resourceTemplates", Key: "uriTemplate"},
}

// HashCursor returns a cursor as the attributes Cursor and NextCursor hold it.
// It is hashed because a server may put anything in a cursor, secrets included.
func HashCursor(cursor string) string {
	sum := sha256.Sum256([]byte(cursor))
	return hex.EncodeToString(sum[:8])
}
