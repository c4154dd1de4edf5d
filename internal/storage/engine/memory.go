package engine

import (
	"math"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

const (
	mostMarkBytes = 128 << 20
	// writingBytes is what the largest batch takes, with the merges beside it.
	writingBytes = 384 << 20
	// leastReaderBytes is enough for each page on ten million calls. An engine that small seldom has viewers, who get less.
	leastReaderBytes = 112 << 20
	leastViewerBytes = 64 << 20
)

// memoryShares are limits in bytes.
type memoryShares struct {
	all uint64
	// reader and viewer are for all the queries of those logins. Ingest and merges keep at least half.
	reader, viewer uint64
	// marks is for the cache of the tables' marks.
	marks uint64
}

// shareMemory gives the engine half of the available memory, or less if that is wanted.
func shareMemory(wanted int64, available uint64) memoryShares {
	all := available / 2
	if wanted > 0 {
		all = min(all, uint64(wanted))
	}
	spare := all - min(all, writingBytes)
	each := min(all/4, spare/2)
	return memoryShares{all: all, reader: max(each, leastReaderBytes), viewer: max(each, leastViewerBytes), marks: min(all/16, mostMarkBytes)}
}

// availableMemory is the machine's, or the cgroup's limit if that is lower.
func availableMemory() uint64 {
	available := uint64(math.MaxInt64)
	for _, read := range []memlimit.Provider{memlimit.FromSystem, memlimit.FromCgroup} {
		if limit, err := read(); err == nil && limit > 0 {
			available = min(available, limit)
		}
	}
	return available
}
