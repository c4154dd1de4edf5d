package store

import (
	"context"
	"encoding/binary"
	"errors"
	"math/bits"
	"sync"
	"time"

	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/toolspan/toolspan/internal/process/match"
)

// Spans wait in the spool as rows, since decoding OTLP a second time would cost more than the insert.
//
// A pack is its format, its number of rows, the rows, and then as OTLP the few spans that other tables need whole.
// A row is a mask of the spanColumns that differ from the row before, and their values. Numbers are varints.
// A spool can outlast an upgrade, so a change to spanColumns needs a new format beside this one.
const (
	packFormat = 1
	packHeader = 5
	maskSize   = 8
	// rowsPerInsert bounds the memory that unpacking takes.
	rowsPerInsert = 100_000
)

var errBadPack = consumererror.NewPermanent(errors.New("the record holds no packed spans"))

// packer is costly to set up for a request of one span.
type packer struct {
	row, previous spanRow
	now, before   []any
}

var packers = sync.Pool{New: func() any {
	p := new(packer)
	p.now, p.before = fieldsOf(&p.row, spanColumns), fieldsOf(&p.previous, spanColumns)
	return p
}}

// Pack returns spans in the form that WritePacked takes.
func Pack(traces ptrace.Traces) ([]byte, error) {
	p := packers.Get().(*packer)
	defer packers.Put(p)
	p.previous = spanRow{}
	out, count := make([]byte, packHeader, 256*(traces.SpanCount()+2)), uint32(0)
	var whole []*wholeSpan
	for row := range spanRows(traces, &p.row) {
		if row.whole != nil {
			whole = append(whole, row.whole)
			continue
		}
		at, mask := len(out), uint64(0)
		out = binary.LittleEndian.AppendUint64(out, 0)
		for i := range p.now {
			size := len(out)
			if out = appendChanged(out, p.now[i], p.before[i]); len(out) > size {
				mask |= 1 << i
			}
		}
		binary.LittleEndian.PutUint64(out[at:], mask)
		p.previous = *row
		count++
	}
	out[0] = packFormat
	binary.LittleEndian.PutUint32(out[1:], count)
	return appendWhole(out, whole)
}

func appendWhole(out []byte, spans []*wholeSpan) ([]byte, error) {
	if len(spans) == 0 {
		return out, nil
	}
	traces := ptrace.NewTraces()
	for _, whole := range spans {
		owner := traces.ResourceSpans().AppendEmpty()
		whole.resource.CopyTo(owner.Resource().Attributes())
		scope := owner.ScopeSpans().AppendEmpty()
		whole.scope.CopyTo(scope.Scope())
		whole.span.CopyTo(scope.Spans().AppendEmpty())
	}
	encoded, err := new(ptrace.ProtoMarshaler).MarshalTraces(traces)
	return append(out, encoded...), err
}

// appendChanged leaves out members, which only matching sets.
func appendChanged(out []byte, now, before any) []byte {
	switch value := now.(type) {
	case *string:
		if *value != *before.(*string) {
			return append(binary.AppendUvarint(out, uint64(len(*value))), *value...)
		}
	case *uint64:
		if *value != *before.(*uint64) {
			return binary.AppendUvarint(out, *value)
		}
	case *uint32:
		if *value != *before.(*uint32) {
			return binary.AppendUvarint(out, uint64(*value))
		}
	case *bool:
		if *value != *before.(*bool) {
			return append(out, 0) // it has flipped
		}
	case *time.Time:
		return binary.AppendUvarint(out, uint64(value.UnixNano()))
	}
	return out
}

// packedRows returns how many rows a pack says it has, within what its size allows.
func packedRows(pack []byte) int {
	if len(pack) < packHeader {
		return 0
	}
	return min(int(binary.LittleEndian.Uint32(pack[1:])), len(pack)/maskSize)
}

// WritePacked is WriteTraces for what Pack has returned. A record that is no pack is a permanent error.
func (s *Store) WritePacked(ctx context.Context, packs [][]byte) error {
	for len(packs) > 0 {
		n, count := 0, 0
		for ; n < len(packs) && count < rowsPerInsert; n++ {
			count += packedRows(packs[n])
		}
		err := s.underPolicy(ctx, func(p *policy) error {
			rows, err := unpack(make([]spanRow, 0, count), packs[:n])
			if err != nil {
				return err
			}
			return s.writeSpans(ctx, p, rows)
		})
		if err != nil {
			return err
		}
		packs = packs[n:]
	}
	return nil
}

func unpack(rows []spanRow, packs [][]byte) ([]spanRow, error) {
	var row spanRow
	fields, whole := fieldsOf(&row, spanColumns), ptrace.NewTraces()
	for _, pack := range packs {
		if len(pack) < packHeader || pack[0] != packFormat {
			return nil, errBadPack
		}
		text, at := string(pack), packHeader // the rows' strings are parts of this one
		row = spanRow{}
		for range packedRows(pack) {
			if len(pack)-at < maskSize {
				return nil, errBadPack
			}
			mask := binary.LittleEndian.Uint64(pack[at:])
			for at += maskSize; mask != 0; mask &= mask - 1 {
				i := bits.TrailingZeros64(mask)
				number, size := binary.Uvarint(pack[at:])
				if at += size; size <= 0 || i >= len(fields) {
					return nil, errBadPack
				}
				switch field := fields[i].(type) {
				case *string:
					if number > uint64(len(pack)-at) { //nolint:gosec // at is within the pack
						return nil, errBadPack
					}
					*field = text[at:][:number]
					at += len(*field)
				case *uint64:
					*field = number
				case *uint32:
					*field = uint32(number) //nolint:gosec // as it was written
				case *bool:
					*field = !*field
				case *time.Time:
					*field = clamp(pcommon.Timestamp(number)).AsTime()
				}
			}
			// ClickHouse would refuse any other for good, and hold up the spool.
			if len(row.TraceID) != len(pcommon.TraceID{}) || row.Role != match.Call && row.Role != match.Link && row.Role != match.Other {
				return nil, errBadPack
			}
			rows = append(rows, row)
		}
		if at < len(pack) {
			more, err := new(ptrace.ProtoUnmarshaler).UnmarshalTraces(pack[at:])
			if err != nil {
				return nil, errBadPack
			}
			more.ResourceSpans().MoveAndAppendTo(whole.ResourceSpans())
		}
	}
	return appendRows(rows, whole), nil
}
