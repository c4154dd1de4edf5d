// Package pack takes the batches that the ClickHouse exporter has accepted, and gives the records of its spool, and the other way round.
//
// Spans wait as rows, since decoding OTLP a second time would cost more than the insert. A pack of them is:
//
//	format  one byte
//	count   the number of rows, in four bytes, the least first
//	rows    each as its columns that differ from the row before, and then a zero
//	OTLP    in protobuf, the few spans that other tables need whole
//
// A column is its number, counted from 1 in the order of first use, and its value. On first use its name and kind come between
// the two. So a pack names its own columns, and one that it does not name is zero in all its rows.
// Numbers are varints, and a text is its length and its bytes.
package pack

import (
	"encoding/binary"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/toolspan/toolspan/internal/storage/rows"
	"github.com/toolspan/toolspan/internal/storage/table"
)

const (
	// format is that of the packs that this release writes.
	format = 2
	// headerSize covers the format and the count.
	headerSize = 5
	endOfRow   = 0
)

// kind says how a column's values are written.
type kind byte

const (
	kindText   kind = 's'
	kindNumber kind = 'n'
	kindFlag   kind = 'b'
	// kindTime is Unix nanoseconds.
	kindTime kind = 't'
)

// columns are all but members, which only matching sets.
var columns = slices.DeleteFunc(slices.Clone(rows.SpanColumns), func(c table.Column[rows.Span]) bool { return c.Name == "members" })

// kinds has that of each of the columns, and indexByName each one's place among them.
var kinds, indexByName = describe(columns)

func describe(columns []table.Column[rows.Span]) ([]kind, map[string]int) {
	kinds := make([]kind, len(columns))
	indexes := make(map[string]int, len(columns))
	fields := table.Fields(new(rows.Span), columns)
	for i, column := range columns {
		indexes[column.Name] = i
		switch field := fields[i].(type) {
		case *string:
			kinds[i] = kindText
		case *uint64, *uint32:
			kinds[i] = kindNumber
		case *bool:
			kinds[i] = kindFlag
		case *time.Time:
			kinds[i] = kindTime
		default:
			// The columns are fixed when the program is built, so no test passes until the new type has a kind.
			panic(fmt.Sprintf("pack: the column %s has the type %T, which has no kind", column.Name, field))
		}
	}
	return kinds, indexes
}

// Chunks splits packs into runs that each hold about so many rows.
func Chunks(packs [][]byte, rowsEach int) iter.Seq[[][]byte] {
	return func(yield func([][]byte) bool) {
		from, count := 0, 0
		for i, pack := range packs {
			count += rowCount(pack)
			if count < rowsEach && i < len(packs)-1 {
				continue
			}
			if !yield(packs[from : i+1]) {
				return
			}
			from, count = i+1, 0
		}
	}
}

// rowCount returns how many rows a pack says that it has.
func rowCount(pack []byte) int {
	if len(pack) < headerSize {
		return 0
	}
	return int(binary.LittleEndian.Uint32(pack[1:]))
}
