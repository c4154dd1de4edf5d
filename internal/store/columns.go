package store

import (
	"context"
	"fmt"
	"strings"
)

// column ties a table's column to a field of a row.
type column[Row any] struct {
	name string
	// wire is the column's type where it must be spelled out, in a temporary table.
	wire    string
	pointer func(*Row) any
	values  func([]*Row) any
}

func field[Row, Value any](name, wire string, of func(*Row) *Value) column[Row] {
	return column[Row]{
		name:    name,
		wire:    wire,
		pointer: func(row *Row) any { return of(row) },
		values: func(rows []*Row) any {
			values := make([]Value, len(rows))
			for i, row := range rows {
				values[i] = *of(row)
			}
			return values
		},
	}
}

func text[Row any](name string, of func(*Row) *string) column[Row] { return field(name, "String", of) }

func flag[Row any](name string, of func(*Row) *bool) column[Row] { return field(name, "Bool", of) }

func number[Row any](name string, of func(*Row) *uint64) column[Row] {
	return field(name, "UInt64", of)
}

// within returns columns of a struct as those of a row that embeds it.
func within[Row, Part any](columns []column[Part], of func(*Row) *Part) []column[Row] {
	var outer []column[Row]
	for _, c := range columns {
		outer = append(outer, column[Row]{
			name:    c.name,
			wire:    c.wire,
			pointer: func(row *Row) any { return c.pointer(of(row)) },
			values: func(rows []*Row) any {
				parts := make([]*Part, len(rows))
				for i, row := range rows {
					parts[i] = of(row)
				}
				return c.values(parts)
			},
		})
	}
	return outer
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
	batch, err := s.conn.PrepareBatch(writing(ctx), fmt.Sprintf("INSERT INTO %s (%s)", table, names("", columns)))
	if err != nil {
		return fmt.Errorf("inserting %s: %w", table, err)
	}
	defer batch.Close()
	for i, c := range columns {
		if err := batch.Column(i).Append(c.values(rows)); err != nil {
			return fmt.Errorf("encoding %s.%s: %w", table, c.name, err)
		}
	}
	if err := batch.Send(); err != nil {
		return fmt.Errorf("inserting %s: %w", table, err)
	}
	return nil
}

func selectRows[Row any](ctx context.Context, s *Store, columns []column[Row], from string, args ...any) ([]*Row, error) {
	result, err := s.conn.Query(ctx, "SELECT "+names("", columns)+" FROM "+from, args...)
	if err != nil {
		return nil, err
	}
	defer result.Close()
	var rows []*Row
	pointers := make([]any, len(columns))
	for result.Next() {
		row := new(Row)
		for i, c := range columns {
			pointers[i] = c.pointer(row)
		}
		if err := result.Scan(pointers...); err != nil {
			return nil, err
		}
		rows = append(rows, row)
	}
	return rows, result.Err()
}
