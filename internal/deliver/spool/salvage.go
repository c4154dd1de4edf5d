package spool

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"iter"
)

// Format 1 has no mark to search for, so after damage each offset is tried as a frame. These bound the bytes that are checksummed.
const (
	// After searchFreely, an offset is tried only if chainLength frames in a row would fit there.
	searchFreely = 1 << 30
	chainLength  = 3
	searchAtMost = 8 << 30
)

// pieces yields a segment's pieces from an offset on. It goes past damage only once the writer has gone,
// since until then a record that is not whole may be half written.
func (s *segment) pieces(offset int64) iter.Seq2[piece, error] {
	return func(yield func(piece, error) bool) {
		data := bufio.NewReader(io.NewSectionReader(s, offset, s.size-offset))
		for offset < s.size {
			next, err := readWhole(data, s.size-offset)
			if errors.Is(err, errNotWhole) {
				break
			}
			if !yield(next, err) || err != nil {
				return
			}
			offset += int64(next.size)
		}
		if offset >= s.size || s.writer == atWork {
			return
		}
		rest := make([]byte, s.size-offset)
		if _, err := s.ReadAt(rest, offset); err != nil {
			yield(piece{}, err)
			return
		}
		search := salvage{format2: isFormat2(s.Name()), mayBeTorn: s.writer == killed}
		for len(rest) > 0 {
			next, found := search.first(rest)
			if !found || !yield(next, nil) {
				return
			}
			rest = rest[next.size:]
		}
	}
}

// salvage tells the records from the damage in a segment that no writer holds.
type salvage struct {
	format2 bool
	// mayBeTorn means that the last Append may not have returned. Nobody was told that its record is kept, so it is no loss.
	mayBeTorn bool
	searched  int64
}

// first returns the piece that data begins with. It finds none in a torn last record.
func (s *salvage) first(data []byte) (next piece, found bool) {
	frame := statedFrame(data)
	if isWhole(frame) {
		return unframe(frame), true
	}
	if hasSoundHeader(data) {
		if frame == nil {
			return damagedFrame(data), !s.mayBeTorn
		}
		return damagedFrame(frame), true
	}
	stretch := data[:s.nextFrame(data)]
	switch {
	case isWhole(stretch): // Only the length was damaged.
		return unframe(stretch), true
	case !s.format2 && len(stretch) == len(frame):
		return damagedFrame(frame), true
	}
	looksTorn := frame == nil && len(stretch) == len(data) && (len(data) < headerSize || !s.format2)
	return piece{record: stretch, size: len(stretch), damaged: true}, !looksTorn || !s.mayBeTorn
}

func damagedFrame(frame []byte) piece {
	p := unframe(frame)
	p.damaged = true
	return p
}

// nextFrame returns where the first frame after the start of data begins, or the length of data if it finds none.
func (s *salvage) nextFrame(data []byte) int {
	stamped := nextStamped(data)
	if s.format2 {
		return stamped
	}
	// Most damage leaves the length as it was.
	if frame := statedFrame(data); frame != nil && isWhole(statedFrame(data[len(frame):])) {
		return len(frame)
	}
	for at := 1; at < stamped && s.searched < searchAtMost; at++ {
		if s.searched > searchFreely && !beginsChain(data[at:]) {
			continue
		}
		frame := statedFrame(data[at:])
		s.searched += int64(len(frame))
		if isWhole(frame) {
			return at
		}
	}
	return stamped
}

// nextStamped is nextFrame for format 2.
func nextStamped(data []byte) int {
	for at := 1; at+headerSize <= len(data); at++ {
		skipped := bytes.Index(data[at+frameSize:], []byte(stampMark))
		if skipped < 0 {
			break
		}
		at += skipped
		if hasSoundHeader(data[at:]) {
			return at
		}
	}
	return len(data)
}

// beginsChain reports whether chainLength frames in a row fit in data, or fewer fill it.
func beginsChain(data []byte) bool {
	for range chainLength {
		frame := statedFrame(data)
		if frame == nil {
			return len(data) == 0
		}
		data = data[len(frame):]
	}
	return true
}
