package table

import (
	"slices"

	"github.com/ClickHouse/ch-go/proto"
	chcolumn "github.com/ClickHouse/clickhouse-go/v2/lib/column"
)

const (
	textType  = "String"
	labelType = "LowCardinality(String)"
)

// fasterEncoder replaces the driver's columns of strings, which copy each text twice and look each label up by reflection.
// That took a quarter of a collector's time. The replacements can only be sent, not read.
func fasterEncoder(column chcolumn.Interface, rows int) chcolumn.Interface {
	switch column.Type() {
	case textType:
		return &textEncoder{Interface: column, values: make([]string, 0, rows)}
	case labelType:
		return &labelEncoder{
			Interface: column,
			places:    map[string]uint32{},
			raw:       proto.ColLowCardinalityRaw{Index: new(proto.ColStr), Key: proto.KeyUInt32, Keys32: make(proto.ColUInt32, 0, rows)},
		}
	}
	return column
}

// textEncoder copies each string once, straight into the driver's buffer.
type textEncoder struct {
	chcolumn.Interface
	values []string
}

func (e *textEncoder) Append(values any) ([]uint8, error) {
	e.values = append(e.values, values.([]string)...)
	return nil, nil
}

func (e *textEncoder) Rows() int { return len(e.values) }

func (e *textEncoder) Encode(buffer *proto.Buffer) {
	const lengthBytes = 4 // enough for the varint of any string under 256 MiB
	size := 0
	for _, value := range e.values {
		size += lengthBytes + len(value)
	}
	buffer.Buf = slices.Grow(buffer.Buf, size)
	for _, value := range e.values {
		buffer.PutString(value)
	}
}

// labelEncoder sends each distinct string once, and for each row that string's place in the list.
type labelEncoder struct {
	chcolumn.Interface
	places map[string]uint32
	raw    proto.ColLowCardinalityRaw
}

func (e *labelEncoder) Append(values any) ([]uint8, error) {
	labels := values.([]string)
	var place uint32
	for i, label := range labels {
		// Neighbouring rows often have the same label, which saves the look-up.
		if i == 0 || label != labels[i-1] {
			place = e.placeOf(label)
		}
		e.raw.Keys32 = append(e.raw.Keys32, place)
	}
	return nil, nil
}

func (e *labelEncoder) placeOf(label string) uint32 {
	place, known := e.places[label]
	if !known {
		place = uint32(len(e.places)) //nolint:gosec // no batch has that many rows
		e.places[label] = place
		e.raw.Index.(*proto.ColStr).Append(label)
	}
	return place
}

func (e *labelEncoder) Rows() int                         { return len(e.raw.Keys32) }
func (e *labelEncoder) Encode(buffer *proto.Buffer)       { e.raw.EncodeColumn(buffer) }
func (*labelEncoder) ReadStatePrefix(*proto.Reader) error { return nil }

func (e *labelEncoder) WriteStatePrefix(buffer *proto.Buffer) error {
	e.raw.EncodeState(buffer)
	return nil
}
