// Package spool is a queue on disk: any number of processes append records, and one reader delivers them.
// A record outlives a crash from the moment Append returns until its delivery has succeeded.
//
// Each writer appends to a segment file of its own, and holds a lock beside it until it moves on.
// A segment is an eight-byte count of delivered bytes, then records: length, CRC-32C, payload.
package spool

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const (
	segmentExt = ".seg"
	lockExt    = ".lock"
	cursorSize = 8
	frameSize  = 8
)

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	errTorn    = errors.New("the record is incomplete")
	errDamaged = errors.New("the record is damaged")
)

// segments returns the paths of dir's segments, oldest first.
func segments(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	var paths []string
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), segmentExt) {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths, err
}

// Backlog returns how many bytes wait for delivery in dir.
func Backlog(dir string) int64 {
	paths, _ := segments(dir)
	var total int64
	for _, path := range paths {
		if file, err := os.Open(path); err == nil {
			if offset, size, err := bounds(file); err == nil {
				total += size - offset
			}
			_ = file.Close()
		}
	}
	return total
}

// Wait returns about how long the oldest undelivered record in dir has waited, or 0 if there is none.
func Wait(dir string) time.Duration {
	if paths, _ := segments(dir); Backlog(dir) > 0 && len(paths) > 0 {
		if info, err := os.Stat(paths[0]); err == nil {
			return max(time.Since(info.ModTime()), 1)
		}
	}
	return 0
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

// bounds returns where a segment's undelivered records begin and end.
func bounds(file *os.File) (offset, size int64, err error) {
	info, err := file.Stat()
	if err != nil || info.Size() <= cursorSize {
		return cursorSize, cursorSize, err
	}
	var cursor [cursorSize]byte
	if _, err := file.ReadAt(cursor[:], 0); err != nil {
		return 0, 0, err
	}
	delivered := min(binary.LittleEndian.Uint64(cursor[:]), uint64(info.Size()-cursorSize)) //nolint:gosec // the size is positive
	return cursorSize + int64(delivered), info.Size(), nil                                  //nolint:gosec // at most the size
}

func saveCursor(path string, offset int64) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteAt(binary.LittleEndian.AppendUint64(nil, uint64(offset-cursorSize)), 0) //nolint:gosec // offsets are positive
	return errors.Join(err, file.Close())
}

func appendFrame(buffer, record []byte) []byte {
	buffer = binary.LittleEndian.AppendUint32(buffer, uint32(len(record))) //nolint:gosec // Append limits the length
	buffer = binary.LittleEndian.AppendUint32(buffer, crc32.Checksum(record, castagnoli))
	return append(buffer, record...)
}

// readRecord reads the next record, given how many bytes the segment has left.
func readRecord(from io.Reader, left int64) ([]byte, error) {
	var frame [frameSize]byte
	if left < frameSize {
		return nil, errTorn
	}
	if _, err := io.ReadFull(from, frame[:]); err != nil {
		return nil, err
	}
	length := int64(binary.LittleEndian.Uint32(frame[:]))
	if length > left-frameSize {
		return nil, errTorn
	}
	record := make([]byte, length)
	if _, err := io.ReadFull(from, record); err != nil {
		return nil, err
	}
	if length == 0 || crc32.Checksum(record, castagnoli) != binary.LittleEndian.Uint32(frame[4:]) {
		return nil, errDamaged
	}
	return record, nil
}
