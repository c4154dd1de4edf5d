package spool

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io/fs"
	"os"
)

// cursorSize is the size of what begins a segment: a count of delivered bytes, and the CRC-32C of that count.
// In format 1 all eight bytes are the count.
const cursorSize = 8

// extent is where a segment's undelivered records begin and end.
type extent struct {
	offset, size int64
	// shrunk means that the file ends before its cursor says, or before any record.
	shrunk bool
	file   fs.FileInfo
}

func readExtent(file *os.File) (extent, error) {
	info, err := file.Stat()
	if err != nil {
		return extent{}, err
	}
	size := info.Size()
	if size <= cursorSize {
		return extent{offset: cursorSize, size: cursorSize, shrunk: true, file: info}, nil
	}
	offset, err := readCursor(file, size)
	return extent{offset: min(offset, size), size: size, shrunk: offset > size, file: info}, err
}

// readCursor returns the offset of the first undelivered record.
// A damaged cursor gives the first record of all, since a repeat counts once and a gap is a loss.
func readCursor(file *os.File, size int64) (int64, error) {
	var cursor [cursorSize]byte
	if _, err := file.ReadAt(cursor[:], 0); err != nil {
		return 0, err
	}
	offset := cursorSize + int64(binary.LittleEndian.Uint32(cursor[:]))
	if cursor == encodeCursor(offset) {
		return offset, nil
	}
	if !isFormat2(file.Name()) && offset <= size && isBetweenFrames(file, offset) {
		return offset, nil
	}
	return cursorSize, nil
}

// isBetweenFrames reports whether the frames' lengths lead from a segment's start to an offset.
func isBetweenFrames(file *os.File, offset int64) bool {
	at := int64(cursorSize)
	for at < offset {
		var length [4]byte
		if _, err := file.ReadAt(length[:], at); err != nil {
			return false
		}
		at += frameSize + int64(binary.LittleEndian.Uint32(length[:]))
	}
	return at == offset
}

func encodeCursor(offset int64) (cursor [cursorSize]byte) {
	binary.LittleEndian.PutUint32(cursor[:4], uint32(offset-cursorSize)) //nolint:gosec // a segment is far smaller than 4 GiB
	binary.LittleEndian.PutUint32(cursor[4:], crc32.Checksum(cursor[:4], castagnoli))
	return cursor
}

// saveCursor notes in a segment that everything before offset has been delivered.
func saveCursor(path string, offset int64) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	cursor := encodeCursor(offset)
	_, writeErr := file.WriteAt(cursor[:], 0)
	closeErr := file.Close()
	return errors.Join(writeErr, closeErr)
}
