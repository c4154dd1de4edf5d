package spool

import (
	"context"
	"errors"
	"path/filepath"
)

const (
	// splitAfter is how often a batch fails before it is tried in parts.
	splitAfter = 3
	// triesAlone is how often the least of records fails, while another passes, before it is set aside.
	triesAlone = 3
	// mostFailures bounds the failed deliveries that go into splitting one batch's records. After that, one that fails is set aside whole.
	mostFailures = 200
)

// deliver passes records on. It splits a batch that is invalid or keeps failing until it has found the records at fault,
// so that their neighbours arrive.
func (r *Reader) deliver(ctx context.Context, records [][]byte) error {
	if len(records) == 0 {
		return nil
	}
	err := r.deliverValid(ctx, records)
	if err != nil {
		r.failures++
		if r.Halve == nil || r.failures < splitAfter {
			return err
		}
		witness := r.findWitness(ctx, records)
		if witness == nil {
			return err
		}
		if err := (&splitter{Reader: r, witness: witness}).deliverParts(ctx, records); err != nil {
			return err
		}
	}
	r.failures = 0
	return nil
}

// deliverValid halves an invalid batch, and sets its invalid records aside.
func (r *Reader) deliverValid(ctx context.Context, records [][]byte) error {
	err := r.Deliver(ctx, records)
	if err == nil || !r.Invalid(err) {
		return err
	}
	if half := len(records) / 2; half > 0 {
		if err := r.deliverValid(ctx, records[:half]); err != nil {
			return err
		}
		return r.deliverValid(ctx, records[half:])
	}
	saveErr := SetAside(r.Dir, records[0])
	r.OnReject(errors.Join(err, saveErr))
	return nil
}

// SetAside keeps a record that can never be delivered in the RejectedDir of the spool in dir.
func SetAside(dir string, record []byte) error { return setAside(dir, piece{record: record}) }

func setAside(dir string, pieces ...piece) error {
	aside := NewWriter(filepath.Join(dir, RejectedDir), maxRejected)
	defer aside.Close()
	for _, p := range pieces {
		if err := aside.add(p); err != nil {
			return err
		}
	}
	return nil
}

// findWitness returns a small part of a batch that passes. It shows that the destination works, and that the batch is at fault.
func (r *Reader) findWitness(ctx context.Context, records [][]byte) []byte {
	for side, part := range [...][]byte{records[0], records[len(records)-1]} {
		for halves := r.Halve(part); halves != nil; halves = r.Halve(part) {
			part = halves[side]
		}
		if r.Deliver(ctx, [][]byte{part}) == nil {
			return part
		}
	}
	return nil
}

// splitter delivers one failing batch in parts.
type splitter struct {
	*Reader
	witness []byte
	failed  int
}

// deliverParts takes records that have failed together. It returns an error if the destination has stopped working.
func (s *splitter) deliverParts(ctx context.Context, records [][]byte) error {
	s.failed++
	if len(records) == 1 {
		var halves [][]byte
		if s.failed < mostFailures {
			halves = s.Halve(records[0])
		}
		if halves == nil {
			return s.deliverAlone(ctx, records[0])
		}
		records = halves
	}
	half := len(records) / 2
	for _, part := range [...][][]byte{records[:half], records[half:]} {
		if s.Deliver(ctx, part) == nil {
			continue
		}
		if err := s.deliverParts(ctx, part); err != nil {
			return err
		}
	}
	return nil
}

func (s *splitter) deliverAlone(ctx context.Context, record []byte) error {
	var failure error
	for range triesAlone {
		failure = s.Deliver(ctx, [][]byte{record})
		if failure == nil {
			return nil
		}
		if err := s.Deliver(ctx, [][]byte{s.witness}); err != nil {
			return err
		}
	}
	// The fault may yet be the destination's, so the record must not be lost.
	if err := SetAside(s.Dir, record); err != nil {
		return errors.Join(failure, err)
	}
	s.OnReject(failure)
	return nil
}
