package spool

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
)

// dropsInName is in the name of an empty segment that stands for records which could not be written.
var dropsInName = regexp.MustCompile(`-dropped-(\d+)` + regexp.QuoteMeta(format2Ext) + `$`)

// NoteDrops tells a spool's reader that so many spans and log records could not be written.
// The count goes in the name of an empty file, which a disk with no free byte still takes.
func NoteDrops(dir string, count int) error {
	if err := os.MkdirAll(dir, privateDir); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, fmt.Sprint(newName(), "-dropped-", count, format2Ext)), nil, privateFile)
}

// notedDrops returns the count that NoteDrops has given a segment, or 0.
func notedDrops(path string) int {
	found := dropsInName.FindStringSubmatch(path)
	if found == nil {
		return 0
	}
	count, _ := strconv.Atoi(found[1]) // too large a number gives the largest
	return count
}
