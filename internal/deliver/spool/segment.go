// Package spool is a queue on disk: it takes records from any number of processes, and gives them to one reader.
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
	"os"
	"path/filepath"
	"strings"
)

const (
	segmentExt = ".seg"
	lockExt    = ".lock"
	// cursorSize is the size of the count of delivered bytes that begins a segment.
	cursorSize = 8
	// frameSize is the size of the length and the checksum that stand before each record.
	frameSize = 8

	privateDir  = 0o700
	privateFile = 0o600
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
	written := uint64(info.Size() - cursorSize) //nolint:gosec // the size is positive
	delivered := min(binary.LittleEndian.Uint64(cursor[:]), written)
	return cursorSize + int64(delivered), info.Size(), nil //nolint:gosec // it is at most the size
}

// saveCursor notes in a segment that everything before offset has been delivered.
func saveCursor(path string, offset int64) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	cursor := binary.LittleEndian.AppendUint64(nil, uint64(offset-cursorSize)) //nolint:gosec // offsets are positive
	_, writeErr := file.WriteAt(cursor, 0)
	closeErr := file.Close()
	return errors.Join(writeErr, closeErr)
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
