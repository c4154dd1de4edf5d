package drift

import "time"

// chainWithin is the longest wait between two pages of one list.
const chainWithin = 10 * time.Minute

// listing is a chain of pages of one list.
type listing struct {
	// Page is the last of them.
	*Page
	pages []*Page
	// whole means that the chain runs from the first page to the last. Only then does it show what a server lacks.
	whole bool
}

// signature is the same for all listings with the same pages.
func (l listing) signature() (joined string) {
	for _, page := range l.pages {
		joined += page.Signature
	}
	return joined
}

// items yields the definitions on all the pages.
func (l listing) items(yield func(Item) bool) {
	for _, page := range l.pages {
		for _, item := range page.Items {
			if !yield(item) {
				return
			}
		}
	}
}

// link names the page that a chain waits for: who will ask which copy of the server, and with which cursor.
type link struct{ session, user, host, observer, version, cursor string }

func (p *Page) link(cursor string) link {
	return link{session: p.Session, user: p.User, host: p.Host, observer: p.Observer, version: p.Version, cursor: cursor}
}

// assemble returns a listing for each page, which must be in order of time.
// That of a list's last page holds its whole chain, and that of any other holds the page alone.
func assemble(pages []*Page) []listing {
	var listings []listing
	waiting := map[link][]*Page{}
	for _, page := range pages {
		awaited := page.link(page.Cursor)
		chain := waiting[awaited]
		delete(waiting, awaited)
		stale := len(chain) > 0 && page.Time.Sub(chain[len(chain)-1].Time) > chainWithin
		if page.Cursor == "" || stale {
			chain = nil
		}
		chain = append(chain, page)
		if page.Next == "" {
			listings = append(listings, listing{Page: page, pages: chain, whole: chain[0].Cursor == ""})
			continue
		}
		waiting[page.link(page.Next)] = chain
		listings = append(listings, listing{Page: page, pages: []*Page{page}})
	}
	return listings
}
