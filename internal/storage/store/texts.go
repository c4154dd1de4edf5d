package store

import (
	"slices"

	"github.com/ClickHouse/ch-go/proto"
	chcolumn "github.com/ClickHouse/clickhouse-go/v2/lib/column"
)

// The driver's own columns copy each string twice, and look each label up by reflection,
// which took a quarter of a collector's time. These two take their place on the way to the server.

const labelWire = "LowCardinality(String)"

func faster(c chcolumn.Interface, rows int) chcolumn.Interface {
	switch c.Type() {
	case "String":
		return &texts{c, make([]string, 0, rows)}
	case labelWire:
		return &labels{c, map[string]uint32{}, proto.ColLowCardinalityRaw{Index: new(proto.ColStr), Key: proto.KeyUInt32, Keys32: make(proto.ColUInt32, 0, rows)}}
	}
	return c
}

type texts struct {
	chcolumn.Interface
	values []string
}

func (t *texts) Append(values any) ([]uint8, error) {
	t.values = append(t.values, values.([]string)...)
	return nil, nil
}

func (t *texts) Rows() int { return len(t.values) }

func (t *texts) Encode(buffer *proto.Buffer) {
	size := 0
	for _, value := range t.values {
		size += len(value) + 4
	}
	buffer.Buf = slices.Grow(buffer.Buf, size)
	for _, value := range t.values {
		buffer.PutString(value)
	}
}

type labels struct {
	chcolumn.Interface
	places map[string]uint32
	raw    proto.ColLowCardinalityRaw
}

func (l *labels) Append(values any) ([]uint8, error) {
	var place uint32
	all := values.([]string)
	for i, value := range all {
		if known := i > 0 && value == all[i-1]; !known {
			if place, known = l.places[value]; !known {
				place = uint32(len(l.places)) //nolint:gosec // no batch has that many rows
				l.places[value] = place
				l.raw.Index.(*proto.ColStr).Append(value)
			}
		}
		l.raw.Keys32 = append(l.raw.Keys32, place)
	}
	return nil, nil
}

func (l *labels) Rows() int                         { return len(l.raw.Keys32) }
func (l *labels) Encode(buffer *proto.Buffer)       { l.raw.EncodeColumn(buffer) }
func (*labels) ReadStatePrefix(*proto.Reader) error { return nil }

func (l *labels) WriteStatePrefix(buffer *proto.Buffer) error {
	l.raw.EncodeState(buffer)
	return nil
}
