// Package drift tells how a server's tools, prompts, resources and templates change, and how much that matters.
// Its answer depends only on the pages that it is given, never on the order in which they arrived.
package drift

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/tidwall/gjson"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/toolspan/toolspan/internal/model/attr"
	"github.com/toolspan/toolspan/internal/model/mcpspan"
)

// Page is one reply to a list method.
type Page struct {
	Time         time.Time
	Server, Kind string
	// Session, User, Client and Observer say who was shown it. Host and Version say which copy of the server showed it.
	Session, User, Client, Observer string
	Host, Version                   string
	// Local means stdio, where each host has an installation of its own.
	Local bool
	// Cursor and Next chain pages. Both are empty for a list that has only one.
	Cursor, Next string
	// Signature is the same for all pages with the same Items.
	Signature string
	Items     []Item `json:"-"`
}

// Item is one definition.
type Item struct {
	Name string
	// Version is a hash of the Definition, which is canonical JSON.
	Version, Definition string
	// Bytes is its size as the server sent it, less white space.
	Bytes int
	// Warnings say what is suspicious in it as it stands.
	Warnings string `json:",omitempty"`
}

// ReadPage returns the page that a normalised span holds, if it holds a whole one.
func ReadPage(resource pcommon.Map, span ptrace.Span) (*Page, bool) {
	text := func(key string) string { return attr.Text(span.Attributes(), key) }
	list, isList := mcpspan.Lists[text(mcpspan.Method)]
	if !isList || text(mcpspan.Server) == "" {
		return nil, false
	}
	parsed, ok := parse(list, text(mcpspan.Definitions))
	return &Page{
		Time: span.StartTimestamp().AsTime(), Server: text(mcpspan.Server), Kind: list.Kind,
		Session: text(mcpspan.SessionID), User: text(mcpspan.User), Client: text(mcpspan.Client), Observer: text(mcpspan.SeenBy),
		Host: attr.Text(resource, mcpspan.Host), Version: text(mcpspan.ServerVersion), Local: text(mcpspan.Transport) == mcpspan.Pipe,
		Cursor: text(mcpspan.Cursor), Next: text(mcpspan.NextCursor), Signature: parsed.signature, Items: parsed.items,
	}, ok
}

type parsed struct {
	signature string
	items     []Item
}

// recent spares the work for a list that every session repeats.
var recent, _ = lru.New[[sha256.Size]byte, parsed](64)

func parse(list mcpspan.List, definitions string) (p parsed, ok bool) {
	key := sha256.Sum256([]byte(list.Kind + definitions))
	if p, ok = recent.Get(key); ok {
		return p, true
	}
	if !gjson.Valid(definitions) || !gjson.Parse(definitions).IsArray() {
		return p, false
	}
	for _, raw := range gjson.Parse(definitions).Array() {
		name, canonical := raw.Get(list.Key).Str, mcpspan.Canonical(list, raw.Raw)
		if name == "" || canonical == "" {
			continue
		}
		p.items = append(p.items, Item{name, hash(canonical)[:12], canonical, len(raw.Get("@ugly").Raw), warnings(list.Kind, canonical)})
	}
	slices.SortFunc(p.items, func(a, b Item) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Version, b.Version)) })
	p.items = slices.CompactFunc(p.items, func(a, b Item) bool { return a.Name == b.Name })
	versions := []string{list.Kind}
	for _, item := range p.items {
		versions = append(versions, item.Version)
	}
	p.signature = hash(versions...)[:24]
	recent.Add(key, p)
	return p, true
}

// hash resists a server that would craft two definitions with one version.
func hash(parts ...string) string {
	sum := sha256.New()
	for _, part := range parts {
		sum.Write([]byte(part + "\x00"))
	}
	return hex.EncodeToString(sum.Sum(nil))
}

// Find returns the page's item of that name.
func (p *Page) Find(name string) (Item, bool) {
	at, found := slices.BinarySearchFunc(p.Items, name, func(item Item, name string) int { return cmp.Compare(item.Name, name) })
	if !found {
		return Item{}, false
	}
	return p.Items[at], true
}

// chainWithin is the longest wait between two pages of one list.
const chainWithin = 10 * time.Minute

// listing is a chain of pages. Only a whole one, from no cursor to no next, shows what a server lacks.
type listing struct {
	*Page // the last
	pages []*Page
	whole bool
}

func (l listing) signature() (joined string) {
	for _, page := range l.pages {
		joined += page.Signature
	}
	return joined
}

// assemble chains pages, which are in order of time. Each page yields its chain so far.
func assemble(pages []*Page) (listings []listing) {
	type link struct{ session, user, host, observer, version, cursor string }
	open := map[link][]*Page{}
	for _, page := range pages {
		key := link{page.Session, page.User, page.Host, page.Observer, page.Version, page.Cursor}
		chain := open[key]
		delete(open, key)
		if page.Cursor == "" || len(chain) > 0 && page.Time.Sub(chain[len(chain)-1].Time) > chainWithin {
			chain = nil
		}
		chain = append(chain, page)
		if key.cursor = page.Next; page.Next != "" {
			open[key] = chain
			listings = append(listings, listing{page, []*Page{page}, false})
		} else {
			listings = append(listings, listing{page, chain, chain[0].Cursor == ""})
		}
	}
	return listings
}
