package store

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/ext"
	chcolumn "github.com/ClickHouse/clickhouse-go/v2/lib/column"
)

// column ties a table's column to a field of a row.
type column[Row any] struct {
	name string
	// wire is the type in which it is sent.
	wire    string
	pointer func(*Row) any
	gather  func(pointer any) gatherer
}

// gatherer collects the values that pass through one field.
type gatherer interface {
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

func field[Row, Value any](name, wire string, of func(*Row) *Value) column[Row] {
	return column[Row]{name, wire, func(row *Row) any { return of(row) }, func(pointer any) gatherer { return &gathered[Value]{field: pointer.(*Value)} }}
}

func text[Row any](name string, of func(*Row) *string) column[Row] { return field(name, "String", of) }

// label is a text that has few distinct values.
func label[Row any](name string, of func(*Row) *string) column[Row] {
	return field(name, labelWire, of)
}

func flag[Row any](name string, of func(*Row) *bool) column[Row] { return field(name, "Bool", of) }

func moment[Row any](name string, of func(*Row) *time.Time) column[Row] {
	return field(name, "DateTime64(9, 'UTC')", of)
}

func number[Row any](name string, of func(*Row) *uint64) column[Row] {
	return field(name, "UInt64", of)
}

// within returns columns of a struct as those of a row that embeds it.
func within[Row, Part any](columns []column[Part], of func(*Row) *Part) []column[Row] {
	var outer []column[Row]
	for _, c := range columns {
		outer = append(outer, column[Row]{c.name, c.wire, func(row *Row) any { return c.pointer(of(row)) }, c.gather})
	}
	return outer
}

// fieldsOf returns a pointer for each column. Copying rows through one whose fields are known is faster than finding each row's own.
func fieldsOf[Row any](row *Row, columns []column[Row]) []any {
	fields := make([]any, len(columns))
	for i, c := range columns {
		fields[i] = c.pointer(row)
	}
	return fields
}

// names lists the columns for SQL, each behind a prefix.
func names[Row any](prefix string, columns []column[Row]) string {
	var list []string
	for _, c := range columns {
		list = append(list, prefix+c.name)
	}
	return strings.Join(list, ", ")
}

func insert[Row any](ctx context.Context, s *Store, table string, columns []column[Row], rows []*Row) error {
	if len(rows) == 0 {
		return nil
	}
	// A temporary table, unlike a batch, takes columns that encode themselves.
	sent, err := temporary("sent", columns, rows)
	if err == nil {
		err = s.exec(clickhouse.Context(ctx, clickhouse.WithExternalTable(sent)), fmt.Sprintf("INSERT INTO %s (%s) SELECT * FROM sent", table, names("", columns)))
	}
	if err != nil {
		return fmt.Errorf("inserting %s: %w", table, err)
	}
	return nil
}

func selectRows[Row any](ctx context.Context, s *Store, columns []column[Row], from string) ([]*Row, error) {
	result, err := s.conn.Query(s.tuned(ctx), "SELECT "+names("", columns)+" FROM "+from)
	if err != nil {
		return nil, err
	}
	defer result.Close()
	var rows []*Row
	var current Row
	fields := fieldsOf(&current, columns)
	for result.Next() {
		if err := result.Scan(fields...); err != nil {
			return nil, err
		}
		row := current
		rows = append(rows, &row)
	}
	return rows, result.Err()
}

// temporary returns rows as a table that is sent along with a query.
func temporary[Row any](name string, columns []column[Row], rows []*Row) (*ext.Table, error) {
	var structure []func(*ext.Table) error
	for _, c := range columns {
		structure = append(structure, ext.Column(c.name, chcolumn.Type(c.wire)))
	}
	table, err := ext.NewTable(name, structure...)
	if err != nil {
		return nil, err
	}
	into := table.Block().Columns
	var current Row
	gatherers := make([]gatherer, len(columns))
	for i, pointer := range fieldsOf(&current, columns) {
		into[i], gatherers[i] = faster(into[i], len(rows)), columns[i].gather(pointer)
	}
	// A few rows at a time stay in the processor's cache.
	for few := range slices.Chunk(rows, 256) {
		for _, row := range few {
			current = *row
			for _, g := range gatherers {
				g.take()
			}
		}
		for i := 0; err == nil && i < len(columns); i++ {
			err = gatherers[i].flush(into[i])
		}
	}
	return table, err
}

func renamed[Row any](prefix string, columns []column[Row]) []column[Row] {
	for i := range columns {
		columns[i].name = prefix + columns[i].name
	}
	return columns
}

func pointers[T any](values []T) []*T {
	all := make([]*T, len(values))
	for i := range values {
		all[i] = &values[i]
	}
	return all
}

// withIDs sends numbers along with a query, as the table ids.
func withIDs(ctx context.Context, ids []uint64) (context.Context, error) {
	table, err := temporary("ids", []column[uint64]{number("id", func(id *uint64) *uint64 { return id })}, pointers(ids))
	return clickhouse.Context(ctx, clickhouse.WithExternalTable(table)), err
}
