package engine

import (
	"context"
	"crypto/rand"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/shirou/gopsutil/v4/disk"

	"github.com/toolspan/toolspan/internal/base/clock"
	"github.com/toolspan/toolspan/internal/storage/embedded"
)

const (
	// leastReserve is enough to start, to note a removal and to drop whole days.
	leastReserve = 8 << 20
	// Once less than lowDisk is free, the reserve grows to what rewriting the largest part takes, up to mostReserve.
	lowDisk     = 4 << 30
	mostReserve = 2 << 30
	// leftByReserve stays free when it grows, so that its growing never stops inserts.
	leftByReserve = embedded.InsertFloor + 32<<20
	// startRoom is what a start needs for its few small files.
	startRoom    = 256 << 10
	reserveEvery = 10 * time.Second
)

// reserve is a file that holds room on the disk for removals, which must write before they can delete.
// Whoever changes or has emptied it holds a lock on it.
type reserve struct {
	dir string
	// free returns the bytes that are free on its disk.
	free func() int64
}

func newReserve(dir string) reserve {
	return reserve{dir: dir, free: func() int64 {
		usage, err := disk.Usage(dir)
		if err != nil {
			return lowDisk
		}
		return int64(usage.Free) //nolint:gosec // no disk is that large
	}}
}

// FreeReserve gives up the room that the engine in dir holds for removals, until retake is called or the process ends.
// A removal can do without it on most disks, so it has no error to give.
func FreeReserve(ctx context.Context, dir string) (retake func()) {
	if checkUsable(dir) != nil {
		return func() {}
	}
	room := newReserve(dir)
	lock := flock.New(room.path())
	before := room.size()
	// The lock is shared, since removals may run side by side.
	if held, _ := lock.TryRLockContext(ctx, lockPoll); held {
		_ = os.Truncate(room.path(), 0)
	}
	return func() {
		_ = lock.Unlock()
		room.fill(before)
	}
}

func (r reserve) path() string { return filepath.Join(r.dir, reserveFile) }

func (r reserve) size() int64 {
	info, err := os.Stat(r.path())
	if err != nil {
		return 0
	}
	return info.Size()
}

// lendForStart gives up a little, on a disk that is too full for the engine to start.
func (r reserve) lendForStart() {
	if r.free() < startRoom {
		_ = os.Truncate(r.path(), max(r.size()-startRoom, 0)) // the start will say if it lacks room
	}
}

// keep fills the reserve whenever the disk has changed, until ctx ends, and once more then.
func (r reserve) keep(ctx context.Context) {
	const change = 1 << 20
	freeWhenFilled := int64(-change)
	fillIfChanged := func() {
		if free := r.free(); max(free-freeWhenFilled, freeWhenFilled-free) >= change {
			r.fill(0)
			freeWhenFilled = r.free()
		}
	}
	fillIfChanged()
	for clock.Pause(ctx, reserveEvery) {
		fillIfChanged()
	}
	fillIfChanged()
}

// fill brings the reserve to its size, as far as there is room, unless a removal is using it.
// What it is owed, it takes back even from a disk that is too full for inserts.
func (r reserve) fill(owed int64) {
	lock := flock.New(r.path())
	if held, _ := lock.TryLock(); !held {
		return
	}
	defer lock.Close()
	size := r.size()
	wanted := r.wantedSize(size, owed)
	if wanted < size {
		_ = os.Truncate(r.path(), wanted)
	}
	if wanted > size {
		_ = grow(r.path(), size, wanted) // the next round tries again
	}
}

func (r reserve) wantedSize(size, owed int64) int64 {
	room := r.free() + size
	if room >= lowDisk {
		return leastReserve
	}
	// ClickHouse rewrites a part only while a tenth more than its size is free.
	useful := min(leastReserve+largestPart(r.dir)*11/10, mostReserve)
	affordable := max(room-leftByReserve, min(room-2*startRoom, max(leastReserve, owed)), size)
	return min(useful, affordable)
}

// largestPart returns its size in bytes.
func largestPart(dir string) (largest int64) {
	const partDepth = 3 // as in abc/abc-uuid/part/file
	sizes := map[string]int64{}
	_ = fs.WalkDir(os.DirFS(filepath.Join(dir, dataDir, "store")), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || strings.Count(name, "/") != partDepth || entry.IsDir() {
			return nil //nolint:nilerr // parts come and go meanwhile
		}
		if info, err := entry.Info(); err == nil {
			sizes[path.Dir(name)] += info.Size()
			largest = max(largest, sizes[path.Dir(name)])
		}
		return nil
	})
	return largest
}

// grow makes a file take its whole length on the disk.
func grow(name string, from, to int64) error {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	if allocate(file, to) == nil {
		return nil
	}
	// A disk that compresses would keep no room for zeros.
	_, err = io.CopyN(file, rand.Reader, to-from)
	return err
}
