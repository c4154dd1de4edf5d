package connection

import (
	"cmp"
	"context"
	"errors"
	"reflect"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
)

// Table receives a query's result: its column names once, then each row.
type Table interface {
	Columns(names []string) error
	// Row may keep the values. NULL is nil.
	Row(values []any) error
}

// Query runs a statement in read-only mode and within a share of the server's memory, and streams its result. Any login can use it.
func (db *DB) Query(ctx context.Context, into Table, query string) error {
	known, err := db.readLimits(ctx)
	if err != nil {
		return err
	}
	return db.stream(known.apply(ctx, nil), into, query)
}

// Most bounds a result. Zero is no bound.
type Most struct {
	// Rows is where the server may stop, and Bytes is where it fails.
	Rows, Bytes uint64
}

// QueryWritten is Query for a statement that a person has written, which may want any amount of memory and give any type.
func (db *DB) QueryWritten(ctx context.Context, into Table, query string, most Most) error {
	known, err := db.readLimits(ctx)
	if err != nil {
		return err
	}
	ctx = known.apply(ctx, map[string]uint64{"limit": most.Rows, "max_result_bytes": most.Bytes})
	return known.inSlot(ctx, func(ctx context.Context) error {
		err := db.stream(ctx, into, query)
		if nested, found := errors.AsType[*nestedTuples](err); found {
			return db.stream(ctx, nested.decoding(into), nested.asJSON(query))
		}
		return err
	})
}

var errRowsGiven = errors.New("a query that has given rows cannot be repeated")

// stream runs a query again after a failure that has been mended, unless it has given a row by then.
func (db *DB) stream(ctx context.Context, into Table, query string) error {
	out := &lateHeader{into: into}
	var cutShort error
	err := db.Retry(ctx, func() error {
		if cutShort != nil {
			return errRowsGiven
		}
		err := db.streamOnce(ctx, out, query)
		if out.sent {
			cutShort = err
		}
		return err
	})
	if err := cmp.Or(cutShort, err); err != nil {
		return err
	}
	return out.sendHeader()
}

func (db *DB) streamOnce(ctx context.Context, out *lateHeader, query string) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	result, err := db.conn.Query(ctx, query)
	if err != nil {
		return err
	}
	defer func() {
		cancel() // Close would otherwise read a result to its end.
		_ = result.Close()
	}()
	out.names = result.Columns()
	types := result.ColumnTypes()
	if nested := findNestedTuples(types); nested != nil {
		return nested
	}
	for result.Next() {
		values, err := scanRow(result, types)
		if err != nil {
			return err
		}
		if err := out.sendHeader(); err != nil {
			return err
		}
		if err := out.into.Row(values); err != nil {
			return err
		}
	}
	return result.Err()
}

// lateHeader keeps a result's column names back until its first row or its end.
type lateHeader struct {
	into  Table
	names []string
	sent  bool
}

func (h *lateHeader) sendHeader() error {
	if h.sent {
		return nil
	}
	h.sent = true
	return h.into.Columns(h.names)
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
