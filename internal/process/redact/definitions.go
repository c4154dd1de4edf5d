package redact

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/toolspan/toolspan/internal/model/mcpspan"
)

// Definitions redacts one page of a list method's result. It is never cut, since it will be compared whole.
// The URIs and names of resources are content, so without content each resource gives way to its hashes.
func (r *Redactor) Definitions(method, page string, content bool) string {
	page = r.Whole(page, mcpspan.MaxDefinitions)
	if strings.Contains(page, TooDeep) { // what followed that is missing
		return ""
	}
	list := mcpspan.Lists[method]
	if content || page == "" || list.Kind != "resource" {
		return page
	}
	var items []string
	for _, item := range gjson.Parse(page).Array() {
		if item.Get("digest").Exists() && strings.HasPrefix(item.Get(list.Key).Str, mcpspan.Hashed) {
			items = append(items, fmt.Sprintf(`{"uri":%q,"digest":%q}`, r.Name(item.Get(list.Key).Str), r.Name(item.Get("digest").Str)))
			continue
		}
		uri, whole := sha256.Sum256([]byte(item.Get(list.Key).Str)), sha256.Sum256([]byte(mcpspan.Canonical(list, item.Raw)))
		items = append(items, fmt.Sprintf(`{"uri":"%s%x","digest":"%x"}`, mcpspan.Hashed, uri[:8], whole[:8]))
	}
	return "[" + strings.Join(items, ",") + "]"
}
