package store

import (
	"sync"
	"time"

	"github.com/zeebo/xxh3"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/toolspan/toolspan/internal/process/match"
)

const (
	// namesOfAKind is how many distinct names of one kind are taken in an hour. Each server has its own tools and methods.
	namesOfAKind = 50_000
	// allNames bounds the memory that counting them takes.
	allNames = 500_000
	// tooManyNames stands for each name beyond those limits.
	tooManyNames = "(too many names)"
)

// nameLimit keeps a source that makes up a name for each call from swelling the rollups and every list.
// Users and sessions are left alone, since erasing and exporting go by them.
type nameLimit struct {
	mu    sync.Mutex
	since time.Time
	// seen has the hashes of names, and kinds how many each kind has.
	seen  map[uint64]struct{}
	kinds map[uint64]int
}

// apply replaces the names beyond the limit, and returns how many calls had one.
// The calls still count, and the name moves to the attribute toolspan.refused.KIND.
func (l *nameLimit) apply(rows []*spanRow) (calls int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if time.Since(l.since) > time.Hour {
		l.since, l.seen, l.kinds = time.Now(), map[uint64]struct{}{}, map[uint64]int{}
	}
	for _, r := range rows {
		if r.Role != match.Call {
			continue
		}
		before := len(r.attributes)
		l.admit(r, 1, "server", &r.Server)
		l.admit(r, 3, "client", &r.Client)
		l.admit(r, 4, "client_version", &r.ClientVersion)
		server := xxh3.HashString(r.Server)
		l.admit(r, server+1, "method", &r.Method)
		l.admit(r, server+2, "tool", &r.Tool)
		l.admit(r, server+3, "tool_version", &r.ToolVersion)
		if len(r.attributes) > before {
			calls++
		}
	}
	return calls
}

func (l *nameLimit) admit(r *spanRow, kind uint64, what string, name *string) {
	hash := xxh3.HashString(*name) ^ kind
	if _, known := l.seen[hash]; known || *name == "" {
		return
	}
	if l.kinds[kind] < namesOfAKind && len(l.seen) < allNames {
		l.seen[hash] = struct{}{}
		l.kinds[kind]++
		return
	}
	r.attributes = string(append(appendMember([]byte(r.attributes[:len(r.attributes)-1]), "toolspan.refused."+what, pcommon.NewValueStr(*name)), '}'))
	*name = tooManyNames
}
