package connection

import (
	"context"
	"reflect"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
)

// Table receives a query's result: its column names once, then each row.
type Table interface {
	Columns(names []string) error
	// Row may keep the values. NULL is nil.
	Row(values []any) error
}

// Query runs a statement in read-only mode, and streams its result. Any login can use it.
func (db *DB) Query(ctx context.Context, into Table, query string) error {
	result, err := db.conn.Query(clickhouse.Context(ctx, clickhouse.WithSettings(clickhouse.Settings{"readonly": 1})), query)
	if err != nil {
		return err
	}
	defer result.Close()
	if err := into.Columns(result.Columns()); err != nil {
		return err
	}
	types := result.ColumnTypes()
	for result.Next() {
		values, err := scanRow(result, types)
		if err != nil {
			return err
		}
		if err := into.Row(values); err != nil {
			return err
		}
	}
	return result.Err()
}

func scanRow(result driver.Rows, types []driver.ColumnType) ([]any, error) {
	values := make([]any, len(types))
	for i, columnType := range types {
		if scanType := columnType.ScanType(); scanType != nil {
			values[i] = reflect.New(scanType).Interface()
		} else {
			values[i] = new(any)
		}
	}
	if err := result.Scan(values...); err != nil {
		return nil, err
	}
	for i, pointer := range values {
		values[i] = dereference(reflect.ValueOf(pointer))
	}
	return values, nil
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
