package store

import (
	"context"
	"reflect"

	"github.com/ClickHouse/clickhouse-go/v2"
)

// Table receives a query's result: its column names once, then each row.
type Table interface {
	Columns(names []string) error
	Row(values []any) error
}

// Query runs one statement that cannot write, and streams its result. NULL is nil.
// Without args, nothing in the statement is taken for a parameter.
func (s *Store) Query(ctx context.Context, into Table, query string, args ...any) error {
	rows, err := s.conn.Query(clickhouse.Context(ctx, clickhouse.WithSettings(clickhouse.Settings{"readonly": 1})), query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	if err := into.Columns(rows.Columns()); err != nil {
		return err
	}
	types := rows.ColumnTypes()
	for rows.Next() {
		values := make([]any, len(types))
		for i, columnType := range types {
			if values[i] = new(any); columnType.ScanType() != nil {
				values[i] = reflect.New(columnType.ScanType()).Interface()
			}
		}
		if err := rows.Scan(values...); err != nil {
			return err
		}
		for i, pointer := range values {
			values[i] = dereference(reflect.ValueOf(pointer))
		}
		if err := into.Row(values); err != nil {
			return err
		}
	}
	return rows.Err()
}

func dereference(value reflect.Value) any {
	for value.Kind() == reflect.Pointer || value.Kind() == reflect.Interface {
		value = value.Elem()
	}
	if !value.IsValid() {
		return nil
	}
	return value.Interface()
}

// Rows is a Table that keeps the result, each row by column name.
type Rows struct {
	names []string
	All   []map[string]any
}

// Columns implements Table.
func (r *Rows) Columns(names []string) error {
	r.names = names
	return nil
}

// Row implements Table.
func (r *Rows) Row(values []any) error {
	row := make(map[string]any, len(values))
	for i, value := range values {
		row[r.names[i]] = value
	}
	r.All = append(r.All, row)
	return nil
}
