package table

import (
	"slices"

	chcolumn "github.com/ClickHouse/clickhouse-go/v2/lib/column"
)

// rowsAtOnce is few enough for the rows to stay in the processor's cache.
const rowsAtOnce = 256

// fill turns rows into the driver's columns, some of which it replaces with faster ones.
func fill[Row any](into []chcolumn.Interface, columns []Column[Row], rows []*Row) error {
	var current Row
	gatherers := make([]gatherer, len(columns))
	for i, field := range Fields(&current, columns) {
		into[i] = fasterEncoder(into[i], len(rows))
		gatherers[i] = columns[i].gather(field)
	}
	for few := range slices.Chunk(rows, rowsAtOnce) {
		for _, row := range few {
			current = *row
			for _, gatherer := range gatherers {
				gatherer.take()
			}
		}
		for i, gatherer := range gatherers {
			if err := gatherer.flush(into[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

// gatherer collects the values that pass through one field.
type gatherer interface {
	// take keeps the value that the field has now.
	take()
	// flush appends those taken so far to a column.
	flush(into chcolumn.Interface) error
}

type gathered[Value any] struct {
	field  *Value
	values []Value
}

func (g *gathered[Value]) take() { g.values = append(g.values, *g.field) }

func (g *gathered[Value]) flush(into chcolumn.Interface) error {
	_, err := into.Append(g.values)
	g.values = g.values[:0]
	return err
}
