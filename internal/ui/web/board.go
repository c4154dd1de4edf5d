package web

import (
	"maps"
	"sync"
	"time"
)

// outlook is all that makes one person's Now page differ from another's.
type outlook struct {
	admin bool
	zone  string
}

func (v *visit) outlook() outlook { return outlook{admin: v.Person.Admin, zone: v.zone.String()} }

// board holds the latest parts of the Now page, for all the streams that have one outlook. Posting never waits for a stream.
type board struct {
	outlook outlook
	zone    *time.Location
	// streams is their number. The watcher's lock guards it.
	streams int
	// ended is closed when the parts are no longer kept true.
	ended chan struct{}

	mu sync.Mutex
	// parts holds each one's HTML by the name of its template.
	parts   map[string]string
	changed chan struct{}
}

func newBoard(v *visit) *board {
	return &board{outlook: v.outlook(), zone: v.zone, ended: make(chan struct{}), parts: map[string]string{}, changed: make(chan struct{})}
}

// look returns the parts that have been read, and a channel that the next change closes.
func (b *board) look() (parts map[string]string, changed <-chan struct{}) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return maps.Clone(b.parts), b.changed
}

func (b *board) post(part, html string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if had, found := b.parts[part]; found && had == html {
		return
	}
	b.parts[part] = html
	close(b.changed)
	b.changed = make(chan struct{})
}

func (b *board) lacks(part string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	_, found := b.parts[part]
	return !found
}

func (b *board) wipe() {
	b.mu.Lock()
	defer b.mu.Unlock()
	clear(b.parts)
}
