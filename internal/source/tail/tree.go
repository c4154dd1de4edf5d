package tail

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"
)

const (
	// What changed within recentFor is looked at on every poll, and the rest once in sweepEvery.
	recentFor  = 30 * time.Minute
	sweepEvery = 30 * time.Second
	// coarsest is the coarsest that a file system's times are. A folder changed within it is listed again.
	coarsest = 2 * time.Second
	maxDepth = 12
)

// Tree tells which files under some folders have changed, at little cost however many there are.
type Tree struct {
	Roots []string
	// Enter and Want choose the folders and the files.
	Enter, Want func(path string) bool

	known   map[string]*entry
	recent  map[*entry]bool
	sweep   []*entry
	sweptAt time.Time
	owed    float64
}

type entry struct {
	path     string
	parent   *entry
	depth    int
	dir      bool
	size     int64
	modified time.Time
	// active is when it, or something under it, was last seen to change.
	active time.Time
	names  []string
}

// Changed returns the files that are new or have changed, and those whose last line may still be unfinished.
func (t *Tree) Changed() (paths []string) {
	now := time.Now()
	if t.known == nil {
		t.known, t.recent, t.sweptAt = map[string]*entry{}, map[*entry]bool{}, now
		for _, root := range t.Roots {
			t.known[root] = &entry{path: root, dir: true}
			t.recent[t.known[root]] = true
		}
	}
	due := slices.Collect(maps.Keys(t.recent))
	t.owed = min(t.owed+float64(len(t.known))*now.Sub(t.sweptAt).Seconds()/sweepEvery.Seconds(), float64(len(t.known)))
	for t.sweptAt = now; t.owed >= 1; t.owed-- {
		if len(t.sweep) == 0 {
			t.sweep = slices.Collect(maps.Values(t.known))
		}
		if e := t.sweep[0]; !t.recent[e] {
			due = append(due, e)
		}
		t.sweep = t.sweep[1:]
	}
	for _, e := range due {
		paths = t.look(e, now, paths)
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

func (t *Tree) look(e *entry, now time.Time, paths []string) []string {
	if t.known[e.path] != e {
		return paths
	}
	info, err := os.Stat(e.path)
	if err != nil {
		if e.modified = (time.Time{}); e.parent != nil {
			delete(t.known, e.path)
			delete(t.recent, e)
		}
		return paths
	}
	changed := info.Size() != e.size || !info.ModTime().Equal(e.modified)
	e.size, e.modified = info.Size(), info.ModTime()
	age := now.Sub(e.modified).Abs()
	if changed && age < recentFor {
		t.wake(e, now.Add(-age))
	}
	// A new session's file appears in a project's folder that may have been quiet for months.
	if e.dir && e.depth <= 1 || now.Sub(e.active) < recentFor {
		t.recent[e] = true
	} else {
		delete(t.recent, e)
	}
	switch {
	case e.dir && (changed || age < coarsest):
		return t.list(e, now, paths)
	case !e.dir && (changed || age < abandonedAfter+2*coarsest):
		return append(paths, e.path)
	}
	return paths
}

// wake keeps an eye on the folders above a change, and on those named after a changed file, where its sub-agents write.
func (t *Tree) wake(e *entry, at time.Time) {
	below := t.known[e.path[:len(e.path)-len(filepath.Ext(e.path))]]
	if !e.dir && below != nil {
		for _, name := range below.names {
			if child := t.known[filepath.Join(below.path, name)]; child != nil {
				t.wake(child, at)
			}
		}
	}
	for ; e != nil && e.active.Before(at); e = e.parent {
		e.active, t.recent[e] = at, true
	}
}

func (t *Tree) list(dir *entry, now time.Time, paths []string) []string {
	children, _ := os.ReadDir(dir.path) // one that cannot be read has none
	dir.names = dir.names[:0]
	for _, child := range children {
		path, isDir := filepath.Join(dir.path, child.Name()), child.IsDir()
		if child.Type()&os.ModeSymlink != 0 {
			info, err := os.Stat(path)
			isDir = err == nil && info.IsDir() && dir.depth == 0 // deeper links could make a circle
		}
		if isDir {
			dir.names = append(dir.names, child.Name())
		}
		if t.known[path] == nil && (isDir && dir.depth < maxDepth && t.Enter(path) || !isDir && t.Want(path)) {
			t.known[path] = &entry{path: path, parent: dir, depth: dir.depth + 1, dir: isDir}
			paths = t.look(t.known[path], now, paths)
		}
	}
	return paths
}
