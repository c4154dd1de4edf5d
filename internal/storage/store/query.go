package store

import (
	"context"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
)

// Table receives a query's result: its column names once, then each row.
type Table interface {
	Columns(names []string) error
	Row(values []any) error
}

// Query runs one of toolspan's own statements in read-only mode, and streams its result. NULL is nil.
func (s *Store) Query(ctx context.Context, into Table, query string) error {
	rows, err := s.conn.Query(clickhouse.Context(ctx, clickhouse.WithSettings(clickhouse.Settings{"readonly": 1})), query)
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

// Select runs a query into a slice of structs. The column p50_ms fills the field P50Ms, and times are given in a zone.
func Select[Row any](ctx context.Context, s *Store, zone *time.Location, query string) ([]Row, error) {
	var rows Rows
	if err := s.Query(ctx, &rows, query); err != nil {
		return nil, err
	}
	typed := make([]Row, len(rows.All))
	fields := make([][]int, len(rows.names))
	for i, name := range rows.names {
		field, _ := reflect.TypeFor[Row]().FieldByNameFunc(func(field string) bool { return strings.EqualFold(field, strings.ReplaceAll(name, "_", "")) })
		fields[i] = field.Index
	}
	for n, row := range rows.All {
		for i, name := range rows.names {
			if at, isTime := row[name].(time.Time); isTime {
				row[name] = at.In(zone)
			}
			if fields[i] != nil && row[name] != nil {
				if err := assign(reflect.ValueOf(&typed[n]).Elem().FieldByIndex(fields[i]), reflect.ValueOf(row[name])); err != nil {
					return nil, fmt.Errorf("column %s: %w", name, err)
				}
			}
		}
	}
	return typed, nil
}

func assign(field, value reflect.Value) error {
	if field.Kind() == reflect.Pointer {
		field.Set(reflect.New(field.Type().Elem()))
		field = field.Elem()
	}
	if !value.CanConvert(field.Type()) {
		return fmt.Errorf("a %s is no %s", value.Type(), field.Type())
	}
	field.Set(value.Convert(field.Type()))
	return nil
}

// Revision changes whenever a span or a log record is written. It is cheap enough to ask several times a second.
func (s *Store) Revision(ctx context.Context) (revision uint64, err error) {
	err = s.conn.QueryRow(ctx, "SELECT toUInt64(ifNull((SELECT sum(writes) FROM marks) + (SELECT count() FROM logs) + (SELECT count() FROM usage), 0))").Scan(&revision)
	return revision, err
}
