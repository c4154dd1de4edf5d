package spool

import (
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// Backlog returns how many bytes wait for delivery in dir. A segment that cannot be read counts for nothing.
func Backlog(dir string) int64 {
	paths, _ := segments(dir)
	var total int64
	for _, path := range paths {
		total += undelivered(path)
	}
	return total
}

func undelivered(path string) int64 {
	file, err := os.Open(path)
	if err != nil {
		return 0
	}
	defer file.Close()
	offset, size, err := bounds(file)
	if err != nil {
		return 0
	}
	return size - offset
}

// Wait returns about how long the oldest undelivered record in dir has waited, or 0 if there is none.
func Wait(dir string) time.Duration {
	paths, _ := segments(dir)
	if len(paths) == 0 || Backlog(dir) == 0 {
		return 0
	}
	oldest, err := os.Stat(paths[0])
	if err != nil {
		return 0
	}
	return max(time.Since(oldest.ModTime()), time.Nanosecond)
}

// BacklogUnder is Backlog for all the spools below a folder, without what they have set aside.
func BacklogUnder(root string) (total int64) {
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && entry.Name() != RejectedDir {
			total += Backlog(path)
		}
		return nil
	})
	return total
}
