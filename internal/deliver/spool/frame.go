package spool

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
)

// A frame is the length of its payload, the payload's CRC-32C, and the payload. Each number is four bytes, least first.
//
// In format 1 the payload is the record. In format 2 a stamp comes before the record: stampMark, the count of the record's items,
// and the CRC-32C of the length and that count. So a length can be trusted before its payload is read, and a loss can be counted.
const (
	frameSize  = 8
	stampSize  = len(stampMark) + 8
	headerSize = frameSize + stampSize

	// stampMark cannot occur in UTF-8, and begins no record of format 1. It is also the tag of an eight-byte protobuf field that
	// OTLP does not have. So a serve that has not been restarted since an upgrade still reads what a newer wrap records.
	stampMark = "\xf9\xf5\x7e"
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// piece is a stretch of a segment: one record, or damage.
type piece struct {
	// record is what the frame holds, or all the bytes if the frame is damaged too.
	record []byte
	// items is the count of the record's spans or log records, or 0 if that is unknown.
	items uint32
	// size is how many bytes of the segment it takes.
	size    int
	damaged bool
}

// appendFrame frames a piece. A damaged one gets a wrong checksum, so that it is never delivered.
func appendFrame(buffer []byte, p piece) []byte {
	start := len(buffer)
	buffer = binary.LittleEndian.AppendUint32(buffer, uint32(stampSize+len(p.record))) //nolint:gosec // Append limits the length
	buffer = append(buffer, 0, 0, 0, 0)
	buffer = append(buffer, stampMark...)
	buffer = binary.LittleEndian.AppendUint32(buffer, p.items)
	buffer = binary.LittleEndian.AppendUint32(buffer, headerChecksum(buffer[start:]))
	buffer = append(buffer, p.record...)
	checksum := crc32.Checksum(buffer[start+frameSize:], castagnoli)
	if p.damaged {
		checksum = ^checksum
	}
	binary.LittleEndian.PutUint32(buffer[start+4:], checksum)
	return buffer
}

// headerChecksum sums the length, the mark and the count that a frame begins with.
func headerChecksum(frame []byte) uint32 {
	return crc32.Update(crc32.Checksum(frame[:4], castagnoli), castagnoli, frame[frameSize:headerSize-4])
}

// hasSoundHeader reports whether data begins with a header of format 2 whose checksum is right.
func hasSoundHeader(data []byte) bool {
	return len(data) >= headerSize && headerChecksum(data) == binary.LittleEndian.Uint32(data[headerSize-4:]) &&
		statedSize(data) > int64(headerSize)
}

// statedSize is the size of the frame that data begins with, if its length is to be believed.
func statedSize(data []byte) int64 { return frameSize + int64(binary.LittleEndian.Uint32(data)) }

// statedFrame returns the frame that data begins with, or nil if it would be empty or data is too short for it.
func statedFrame(data []byte) []byte {
	if len(data) <= frameSize || statedSize(data) == frameSize || statedSize(data) > int64(len(data)) {
		return nil
	}
	return data[:statedSize(data)]
}

// isWhole reports whether the bytes are one frame whose payload has the right checksum. It ignores the length.
func isWhole(frame []byte) bool {
	return len(frame) > frameSize && crc32.Checksum(frame[frameSize:], castagnoli) == binary.LittleEndian.Uint32(frame[4:])
}

// unframe returns what a frame of either format holds.
func unframe(frame []byte) piece {
	stamp, isStamped := bytes.CutPrefix(frame[frameSize:], []byte(stampMark))
	if !isStamped || len(frame) < headerSize {
		return piece{record: frame[frameSize:], size: len(frame)}
	}
	return piece{record: frame[headerSize:], items: binary.LittleEndian.Uint32(stamp), size: len(frame)}
}

var errNotWhole = errors.New("the record is incomplete or damaged")

// readWhole reads the next record, given how many bytes the segment has left.
func readWhole(from io.Reader, remaining int64) (piece, error) {
	var start [frameSize]byte
	if err := readFull(from, start[:]); err != nil {
		return piece{}, err
	}
	size := statedSize(start[:])
	if size > remaining {
		return piece{}, errNotWhole
	}
	frame := make([]byte, size)
	copy(frame, start[:])
	if err := readFull(from, frame[frameSize:]); err != nil {
		return piece{}, err
	}
	if !isWhole(frame) {
		return piece{}, errNotWhole
	}
	return unframe(frame), nil
}

func readFull(from io.Reader, into []byte) error {
	_, err := io.ReadFull(from, into)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errNotWhole
	}
	return err
}
