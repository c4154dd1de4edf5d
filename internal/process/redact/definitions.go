package redact

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/toolspan/toolspan/internal/model/mcpspan"
)

// Definitions redacts one page of a list method's result. The page will be compared whole, so one that would have to be cut gives "".
// The URIs and names of resources are content, so without content each resource gives way to its hashes.
func (r *Redactor) Definitions(method, page string, content bool) string {
	page = r.Whole(page, mcpspan.MaxDefinitions)
	if strings.Contains(page, TooDeep) { // Everything after that mark is missing.
		return ""
	}
	list := mcpspan.Lists[method]
	if content || page == "" || list.Kind != "resource" {
		return page
	}
	var items []string
	for _, resource := range gjson.Parse(page).Array() {
		items = append(items, r.hashedResource(list, resource))
	}
	return "[" + strings.Join(items, ",") + "]"
}

// hashedResource returns a definition that holds only the hashes of a resource's URI and of its whole definition.
func (r *Redactor) hashedResource(list mcpspan.List, resource gjson.Result) string {
	uri := resource.Get(list.Key).Str
	if earlier := resource.Get("digest"); earlier.Exists() && strings.HasPrefix(uri, mcpspan.Hashed) {
		return fmt.Sprintf(`{"uri":%q,"digest":%q}`, r.Name(uri), r.Name(earlier.Str)) // An earlier stage has hashed it.
	}
	uriSum := sha256.Sum256([]byte(uri))
	wholeSum := sha256.Sum256([]byte(mcpspan.Canonical(list, resource.Raw)))
	return fmt.Sprintf(`{"uri":"%s%x","digest":"%x"}`, mcpspan.Hashed, uriSum[:8], wholeSum[:8])
}
