package spool

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"time"
)

// usualBatch stays well under the 32 MiB that another collector takes in one request.
const usualBatch = 16 << 20

// Damage is a stretch of a segment that could not be read. It is kept in RejectedDir if there is room.
type Damage struct {
	Segment string
	Bytes   int
	// Items is how many spans or log records it held, or 0 if that is unknown.
	Items int
}

// place is an offset in one file. It means nothing in another that Scrub has put at the same path.
type place struct {
	file   fs.FileInfo
	offset int64
}

// progress is how far one batch has read a segment.
type progress struct {
	path string
	file fs.FileInfo
	// cursor is what the file says has been delivered.
	cursor   int64
	from, to int64
	records  [][]byte
	damage   []piece
	dropped  int
	more     bool // The batch filled up before the segment's end.
	finished bool // The writer has gone, and no record remains.
}

// deliverAll delivers the segments in batches. One that cannot be read or released stays, holds up no other,
// and gives an error at the end.
func (r *Reader) deliverAll(ctx context.Context, paths []string) error {
	var segmentErr error
	for len(paths) > 0 {
		var batch []progress
		for room := batchOn(r.Dir, cmp.Or(r.BatchBytes, usualBatch), freeBytes); room > 0 && len(paths) > 0; {
			p, err := readSegment(paths[0], r.places[paths[0]], room)
			if !p.more {
				paths = paths[1:]
			}
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				segmentErr = cmp.Or(segmentErr, err)
			}
			batch = append(batch, p)
			room -= p.to - p.from
			r.drained += p.to - p.from
		}
		if err := r.deliverBatch(ctx, batch); err != nil {
			return err
		}
		for _, p := range batch {
			err := r.release(p)
			segmentErr = cmp.Or(segmentErr, err)
		}
	}
	return segmentErr
}

func (r *Reader) deliverBatch(ctx context.Context, batch []progress) error {
	var records [][]byte
	for _, p := range batch {
		records = append(records, p.records...)
	}
	if err := r.deliver(ctx, records); err != nil {
		return err
	}
	if len(records) > 0 && !r.Peek {
		noteProgress(r.Dir, time.Now())
	}
	return nil
}

// readSegment reads about room bytes of a segment's undelivered records, starting no earlier than a remembered place.
// With an error it returns what it had read before.
func readSegment(path string, remembered place, room int64) (progress, error) {
	p := progress{path: path}
	s, err := openSegment(path)
	if err != nil {
		return p, err
	}
	defer s.Close()
	p.file = s.file
	p.cursor = s.offset
	p.from = s.offset
	readBefore := os.SameFile(remembered.file, s.file)
	if readBefore {
		p.from = max(s.offset, remembered.offset)
	}
	p.to = p.from
	for next, err := range s.pieces(p.from) {
		if err != nil {
			return p, err
		}
		if next.damaged {
			p.damage = append(p.damage, next)
		} else {
			p.records = append(p.records, next.record)
		}
		p.to += int64(next.size)
		if p.to-p.from >= room && p.to < s.size {
			p.more = true
			return p, nil
		}
	}
	if s.shrunk && s.writer == left && isFormat2(path) && !readBefore {
		p.dropped = notedDrops(path)
		if p.dropped == 0 {
			p.damage = append(p.damage, piece{damaged: true})
		}
	}
	p.finished = s.writer != atWork
	return p, nil
}

// release notes that what was read of a segment has been delivered. It reports the damage, and deletes a finished segment.
func (r *Reader) release(p progress) error {
	if p.file == nil { // It could not be opened.
		return nil
	}
	if r.Peek {
		r.remember(p)
		return nil
	}
	if len(p.damage) > 0 {
		_ = setAside(r.Dir, p.damage...) // it is of no use but to look at, and must not block the rest
	}
	for _, lost := range p.damage {
		r.OnDamage(Damage{Segment: p.path, Bytes: lost.size, Items: int(lost.items)})
	}
	if p.dropped > 0 {
		r.OnDrops(p.dropped)
	}
	save := progress.save
	if r.save != nil {
		save = r.save
	}
	if err := save(p); err != nil {
		r.remember(p) // Each try would otherwise deliver the records, and count their losses, once more.
		return err
	}
	delete(r.places, p.path)
	return nil
}

func (r *Reader) remember(p progress) {
	if r.places == nil {
		r.places = map[string]place{}
	}
	r.places[p.path] = place{file: p.file, offset: p.to}
}

// save moves the segment's cursor, and deletes the segment if it is finished.
func (p progress) save() error {
	if p.to > p.cursor {
		// A finished segment is about to go, so its cursor does not matter.
		if err := saveCursor(p.path, p.to); err != nil && !p.finished && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if !p.finished {
		return nil
	}
	return removeSegment(p.path)
}
