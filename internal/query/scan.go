package query

import (
	"context"
	"fmt"
	"reflect"
	"strings"
	"time"
)

// readAll runs a statement into a slice of structs. The column p50_ms fills the field P50Ms, and a column with no field is an error.
// NULL leaves a field at its zero value, so a field that can be unknown is a pointer.
func readAll[Row any](ctx context.Context, r *Reader, s statement) ([]Row, error) {
	return readText[Row](ctx, r, s.String())
}

// readText is readAll for SQL that is not a statement of ours.
func readText[Row any](ctx context.Context, r *Reader, sql string) ([]Row, error) {
	result := &scanner[Row]{zone: r.zone}
	if err := r.ask(ctx, result, sql); err != nil {
		return nil, err
	}
	return result.rows, nil
}

// readOne returns a statement's first row, or ErrNotFound.
func readOne[Row any](ctx context.Context, r *Reader, s statement) (Row, error) {
	var none Row
	rows, err := readAll[Row](ctx, r, s)
	if err != nil {
		return none, err
	}
	if len(rows) == 0 {
		return none, ErrNotFound
	}
	return rows[0], nil
}

// readValues returns the values of a statement whose only column is named value.
func readValues[Value any](ctx context.Context, r *Reader, s statement) ([]Value, error) {
	rows, err := readAll[valueRow[Value]](ctx, r, s)
	if err != nil {
		return nil, err
	}
	values := make([]Value, len(rows))
	for i, row := range rows {
		values[i] = row.Value
	}
	return values, nil
}

// readValue is readValues for a statement that gives one row.
func readValue[Value any](ctx context.Context, r *Reader, s statement) (Value, error) {
	row, err := readOne[valueRow[Value]](ctx, r, s)
	return row.Value, err
}

type valueRow[Value any] struct{ Value Value }

// scanner is a Table that keeps each row as a struct.
type scanner[Row any] struct {
	zone *time.Location
	// fields holds the field of each column, in the columns' order.
	fields []reflect.StructField
	rows   []Row
}

func (s *scanner[Row]) Columns(names []string) error {
	rowType := reflect.TypeFor[Row]()
	for _, column := range names {
		wanted := strings.ReplaceAll(column, "_", "")
		field, found := rowType.FieldByNameFunc(func(name string) bool { return strings.EqualFold(name, wanted) })
		if !found || !field.IsExported() {
			return fmt.Errorf("the column %s matches no field of %s", column, rowType)
		}
		s.fields = append(s.fields, field)
	}
	return nil
}

func (s *scanner[Row]) Row(values []any) error {
	var row Row
	target := reflect.ValueOf(&row).Elem()
	for i, value := range values {
		if value == nil {
			continue
		}
		if at, isTime := value.(time.Time); isTime {
			value = at.In(s.zone)
		}
		if err := assign(target.FieldByIndex(s.fields[i].Index), reflect.ValueOf(value)); err != nil {
			return fmt.Errorf("reading the field %s of %s: %w", s.fields[i].Name, target.Type(), err)
		}
	}
	s.rows = append(s.rows, row)
	return nil
}

// assign sets a field, or what it points to. It widens a number, and converts nothing else.
func assign(field, value reflect.Value) error {
	if field.Kind() == reflect.Pointer {
		field.Set(reflect.New(field.Type().Elem()))
		field = field.Elem()
	}
	switch {
	case value.Type().AssignableTo(field.Type()):
		field.Set(value)
	case field.Kind() == reflect.Uint64 && value.CanUint(), field.Kind() == reflect.Float64 && isNumber(value):
		field.Set(value.Convert(field.Type()))
	default:
		return fmt.Errorf("a %s does not fit in a %s", value.Type(), field.Type())
	}
	return nil
}

func isNumber(value reflect.Value) bool { return value.CanFloat() || value.CanInt() || value.CanUint() }
