package tail

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	// recentFor is how long after a change a file or folder is looked at on every poll.
	recentFor = 30 * time.Minute
	// sweepEvery is how often all the others are looked at.
	sweepEvery = 30 * time.Second
	// timeGrain is the coarsest that a file system's times are. A second change within it may leave the time as it was.
	timeGrain = 2 * time.Second
	// unfinishedFor is how long after a change a file is still reported, so that a Follower gets to read an abandoned last line.
	unfinishedFor = abandonedAfter + 2*timeGrain
	maxDepth      = 12
)

// Tree tells which files under some folders have changed, at little cost however many there are.
// It is not safe for concurrent use.
type Tree struct {
	// Roots are the folders to search. They need not exist yet.
	Roots []string
	// Enter chooses the folders under the roots, and Want chooses the files.
	Enter, Want func(path string) bool

	known map[string]*node
	// recent are the nodes that are looked at on every poll.
	recent map[*node]bool
	// sweep is what is left of the slow round through all nodes.
	sweep   []*node
	sweptAt time.Time
	// owed is how many nodes the sweep is behind its pace.
	owed float64
}

// node is a file or a folder, as it was last seen.
type node struct {
	path     string
	parent   *node
	depth    int
	isDir    bool
	size     int64
	modified time.Time
	// active is when it, or something under it, was last seen to change.
	active time.Time
	// folders are the names of the folders in it.
	folders []string
}

// Changed returns, sorted, the files that are new or have changed, and those whose last line may still be unfinished.
func (t *Tree) Changed() []string {
	now := time.Now()
	if t.known == nil {
		t.start(now)
	}
	var paths []string
	for _, n := range t.due(now) {
		paths = t.look(n, now, paths)
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

func (t *Tree) start(now time.Time) {
	t.known = map[string]*node{}
	t.recent = map[*node]bool{}
	t.sweptAt = now
	for _, path := range t.Roots {
		root := &node{path: path, isDir: true}
		t.known[path] = root
		t.recent[root] = true
	}
}

// due returns the recent nodes, and so many of the others that each has its turn once in sweepEvery.
func (t *Tree) due(now time.Time) []*node {
	due := slices.Collect(maps.Keys(t.recent))
	all := float64(len(t.known))
	t.owed = min(t.owed+all*now.Sub(t.sweptAt).Seconds()/sweepEvery.Seconds(), all)
	t.sweptAt = now
	for ; t.owed >= 1; t.owed-- {
		if len(t.sweep) == 0 {
			t.sweep = slices.Collect(maps.Values(t.known))
		}
		if next := t.sweep[0]; !t.recent[next] {
			due = append(due, next)
		}
		t.sweep = t.sweep[1:]
	}
	return due
}

// look brings a node up to date, and appends to paths the files that it finds changed.
func (t *Tree) look(n *node, now time.Time, paths []string) []string {
	if t.known[n.path] != n {
		return paths // it has been forgotten since the sweep began
	}
	info, err := os.Stat(n.path)
	if err != nil {
		t.forget(n)
		return paths
	}
	changed := info.Size() != n.size || !info.ModTime().Equal(n.modified)
	n.size = info.Size()
	n.modified = info.ModTime()
	age := now.Sub(n.modified).Abs()
	if changed && age < recentFor {
		t.wake(n, now.Add(-age))
	}
	// A new session's file appears in a project's folder that may have been quiet for months.
	nearRoot := n.isDir && n.depth <= 1
	if nearRoot || now.Sub(n.active) < recentFor {
		t.recent[n] = true
	} else {
		delete(t.recent, n)
	}
	switch {
	case n.isDir && (changed || age < timeGrain):
		return t.list(n, now, paths)
	case !n.isDir && (changed || age < unfinishedFor):
		return append(paths, n.path)
	}
	return paths
}

// forget drops a node that is gone. A root stays, and counts as changed when it comes back.
func (t *Tree) forget(n *node) {
	n.modified = time.Time{}
	if n.parent != nil {
		delete(t.known, n.path)
		delete(t.recent, n)
	}
}

// wake makes a changed node recent, with the folders above it.
// For a file NAME.EXT it also wakes the folders in NAME, since that is where a session's sub-agents write.
func (t *Tree) wake(n *node, at time.Time) {
	namesake := t.known[strings.TrimSuffix(n.path, filepath.Ext(n.path))]
	if !n.isDir && namesake != nil {
		for _, name := range namesake.folders {
			if folder := t.known[filepath.Join(namesake.path, name)]; folder != nil {
				t.wake(folder, at)
			}
		}
	}
	for ; n != nil && n.active.Before(at); n = n.parent {
		n.active = at
		t.recent[n] = true
	}
}

// list adds the nodes that are new in a folder, and appends the files among them and under them to paths.
func (t *Tree) list(dir *node, now time.Time, paths []string) []string {
	children, _ := os.ReadDir(dir.path) // a folder that cannot be read counts as empty
	dir.folders = dir.folders[:0]
	for _, child := range children {
		path := filepath.Join(dir.path, child.Name())
		isDir := child.IsDir()
		// A link to a folder is followed only in a root, since deeper ones could make a circle.
		if child.Type()&os.ModeSymlink != 0 && dir.depth == 0 {
			info, err := os.Stat(path)
			isDir = err == nil && info.IsDir()
		}
		if isDir {
			dir.folders = append(dir.folders, child.Name())
		}
		if t.known[path] != nil {
			continue
		}
		found := &node{path: path, parent: dir, depth: dir.depth + 1, isDir: isDir}
		if t.wanted(found) {
			t.known[path] = found
			paths = t.look(found, now, paths)
		}
	}
	return paths
}

func (t *Tree) wanted(n *node) bool {
	if n.isDir {
		return n.depth <= maxDepth && t.Enter(n.path)
	}
	return t.Want(n.path)
}
