package drift

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/toolspan/toolspan/internal/model/mcpspan"
)

// The ways in which a definition changes.
const (
	Added    = "added"
	Modified = "modified"
	Removed  = "removed"
)

// Change is one definition's change.
type Change struct {
	// ID stays the same when an older page arrives late and moves Time.
	ID           string
	Time         time.Time
	Name, Change string
	// From and To are versions. One is empty for an added or a removed definition.
	From, To string
	Verdict
	// Page is the one that showed it.
	Page *Page
}

// Current is a definition that a server has now.
type Current struct {
	Item
	// Since is when this version was first seen.
	Since time.Time
}

// together is how close in time two copies of a server must be seen to be running side by side.
const together = time.Hour

// audience is those who are shown the same list: one user of a shared server, or one host on stdio.
type audience struct {
	items map[string]Item
	// offered holds each client's last whole list, since servers fit theirs to a client's capabilities.
	offered    map[string]offer
	lastClient string
	// leader is the copy of the server that items came from.
	leader   string
	lastSeen map[string]time.Time
	// beside is when a list was last seen while another had the lead.
	beside map[string]time.Time
}

type offer struct {
	names map[string]bool
	at    time.Time
}

type replay struct {
	listings  []listing
	audiences map[string]*audience
	sessions  map[string]string
	// reported holds, by name, the versions that a reported change led to and none has left. "" is absence.
	reported  map[string]map[string]bool
	firstSeen map[string]time.Time // by name, and by version
	current   map[string]Item
	repeats   map[string]int
	changes   []Change
}

// Replay returns the changes that one server's pages of one kind show, and the definitions that it is left with.
func Replay(pages []*Page) ([]Change, []Current) {
	pages = slices.SortedStableFunc(slices.Values(pages), func(a, b *Page) int {
		return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.Cursor, b.Cursor), cmp.Compare(a.Signature, b.Signature), cmp.Compare(a.Session, b.Session))
	})
	r := replay{
		listings: assemble(pages), audiences: map[string]*audience{}, sessions: map[string]string{}, reported: map[string]map[string]bool{},
		firstSeen: map[string]time.Time{}, current: map[string]Item{}, repeats: map[string]int{},
	}
	for i, l := range r.listings {
		a := r.audiences[l.audience()]
		if a == nil {
			a = &audience{items: map[string]Item{}, offered: map[string]offer{}, lastSeen: map[string]time.Time{}, beside: map[string]time.Time{}}
			r.audiences[l.audience()] = a
		}
		if !r.sideBySide(a, i) {
			r.apply(a, l)
			a.leader = l.copy()
		}
		a.lastSeen[l.copy()] = l.Time
	}
	var current []Current
	for _, name := range slices.Sorted(maps.Keys(r.current)) {
		current = append(current, Current{r.current[name], r.firstSeen[r.current[name].Version]})
	}
	return r.changes, current
}

func (p *Page) audience() string {
	if p.Local {
		return "host " + p.Host
	}
	return "user " + p.User
}

func (p *Page) copy() string { return p.Version + "\x00" + p.Host }

// sideBySide reports whether a listing comes from an older copy of the server that still runs, and so is no news.
func (r *replay) sideBySide(a *audience, i int) bool {
	l := r.listings[i]
	signature, session := l.signature(), l.Session+"\x00"+l.Observer+"\x00"+l.Cursor
	before, known := r.sessions[session]
	r.sessions[session] = signature
	known = known && l.Session != ""
	if known && before != signature { // one process changed its mind
		return false
	}
	if !a.differs(l) {
		return false
	}
	recently := func(t time.Time) bool { return l.Time.Sub(t) <= together }
	returns := l.copy() != a.leader && !a.lastSeen[l.copy()].IsZero()
	if known || recently(a.beside[signature]) && (!returns || recently(a.lastSeen[a.leader])) || returns && r.seenAgain(a.leader, i) {
		if known || returns {
			a.beside[signature] = l.Time
		}
		return true
	}
	return false
}

func (a *audience) differs(l listing) bool {
	count := 0
	for _, page := range l.pages {
		for _, item := range page.Items {
			if count++; a.items[item.Name].Version != item.Version {
				return true
			}
		}
	}
	return l.whole && count != len(a.items)
}

func (r *replay) seenAgain(which string, i int) bool {
	for _, later := range r.listings[i+1 : min(len(r.listings), i+10_000)] {
		if later.Time.Sub(r.listings[i].Time) > together {
			break
		}
		if later.copy() == which && later.audience() == r.listings[i].audience() {
			return true
		}
	}
	return false
}

func (r *replay) apply(a *audience, l listing) {
	client := cmp.Or(l.Client, a.lastClient)
	last, listed := a.offered[client]
	if !listed {
		last, listed = a.offered[""]
	}
	names := map[string]bool{}
	var hashed, plain bool
	for _, page := range l.pages {
		for _, item := range page.Items {
			names[item.Name] = true
			hashed, plain = hashed || isHashed(item.Name), plain || !isHashed(item.Name)
		}
	}
	// Switching content on or off renames every resource.
	for name := range last.names {
		if isHashed(name) && plain || !isHashed(name) && hashed {
			listed = false
			delete(a.items, name)
			delete(r.current, name)
		}
	}
	for _, page := range l.pages {
		for _, item := range page.Items {
			r.see(a, l.Page, item, listed && !last.names[item.Name], last.at)
		}
	}
	if !l.whole {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(last.names)) {
		if old, had := a.items[name]; listed && had && !names[name] {
			delete(a.items, name)
			r.report(l.Page, name, old, Item{})
		}
	}
	a.offered[client], a.lastClient = offer{names, l.Time}, client
}

func isHashed(name string) bool { return strings.HasPrefix(name, mcpspan.Hashed) }

func (r *replay) see(a *audience, page *Page, item Item, newlyOffered bool, lastListed time.Time) {
	for _, key := range [...]string{"name " + item.Name, item.Version} {
		if _, seen := r.firstSeen[key]; !seen {
			r.firstSeen[key] = page.Time
		}
	}
	old, had := a.items[item.Name]
	a.items[item.Name] = item
	// What others already had when this audience last looked was being kept from it, and is not new.
	keptBack := !r.firstSeen["name "+item.Name].After(lastListed) && !r.reported[item.Name][""]
	switch {
	case had && old.Version != item.Version:
		r.report(page, item.Name, old, item)
	case newlyOffered && !keptBack:
		r.report(page, item.Name, Item{}, item)
	case !had && (r.current[item.Name].Name == "" || r.firstSeen[item.Version].Equal(page.Time)):
		r.current[item.Name] = item
	}
}

// report notes a change, unless another audience has shown it already.
func (r *replay) report(page *Page, name string, from, to Item) {
	if r.reported[name] == nil {
		r.reported[name] = map[string]bool{}
	}
	if r.reported[name][to.Version] {
		return
	}
	delete(r.reported[name], from.Version)
	r.reported[name][to.Version] = true
	change := Change{Time: page.Time, Name: name, Change: Modified, From: from.Version, To: to.Version, Page: page}
	var siblings []string
	switch {
	case to.Name == "":
		change.Change = Removed
	case from.Name == "":
		change.Change = Added
		for _, sibling := range r.current {
			if sibling.Name != name && len(siblings) < 200 && strings.ContainsAny(to.Definition, "/@") {
				siblings = append(siblings, sibling.Definition)
			}
		}
	}
	change.Verdict = Compare(page.Kind, from.Definition, to.Definition, siblings...)
	if r.current[name] = to; to.Name == "" {
		delete(r.current, name)
	}
	step := hash(page.Server, page.Kind, name, from.Version, to.Version)
	r.repeats[step]++
	change.ID = hash(step, strconv.Itoa(r.repeats[step]))[:10]
	r.changes = append(r.changes, change)
}
