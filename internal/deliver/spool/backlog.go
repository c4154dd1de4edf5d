package spool

import (
	"os"
	"path/filepath"
	"slices"
)

// Backlog returns how many bytes wait for delivery in dir.
func Backlog(dir string) int64 {
	paths, _ := segments(dir)
	var total int64
	for _, path := range paths {
		waiting := undelivered(path)
		total += waiting.size - waiting.offset
	}
	return total
}

// IsEmpty reports whether a reader would find nothing in dir: no record, and no count of drops.
func IsEmpty(dir string) bool {
	paths, _ := segments(dir)
	return !slices.ContainsFunc(paths, func(path string) bool {
		waiting := undelivered(path)
		return waiting.size > waiting.offset || notedDrops(path) > 0
	})
}

// undelivered takes all of a segment to be waiting if it cannot be read.
func undelivered(path string) extent {
	if file, err := os.Open(path); err == nil {
		defer file.Close()
		if waiting, err := readExtent(file); err == nil {
			return waiting
		}
	}
	info, err := os.Stat(path)
	if err != nil {
		return extent{}
	}
	return extent{size: info.Size(), file: info}
}

// Under returns a folder and all those below it, any of which may be a spool, without what they have set aside.
func Under(root string) []string {
	dirs := []string{root}
	entries, _ := os.ReadDir(root) // a spool that was never used does not exist
	for _, entry := range entries {
		if entry.IsDir() && entry.Name() != RejectedDir {
			dirs = append(dirs, Under(filepath.Join(root, entry.Name()))...)
		}
	}
	return dirs
}

// BacklogUnder is Backlog for all the spools Under a folder.
func BacklogUnder(root string) (total int64) {
	for _, dir := range Under(root) {
		total += Backlog(dir)
	}
	return total
}
