// Package query takes questions and gives their answers from the public views.
package query

import (
	"context"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/toolspan/toolspan/internal/storage/connection"
)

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
func Select[Row any](ctx context.Context, s *connection.DB, zone *time.Location, query string) ([]Row, error) {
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

// StatsQuery gives the rows and the oldest and newest time of each public view.
var StatsQuery = func() string {
	var parts []string
	for i, view := range [][2]string{
		{"calls", "time"}, {"otel_traces", "Timestamp"}, {"events", "time"}, {"model_calls", "time"}, {"agent_runs", "time"},
		{"definitions", "since"}, {"definition_changes", "time"},
	} {
		parts = append(parts, fmt.Sprintf("SELECT %d AS place, '%s' AS view, count() AS rows, minOrNull(toDateTime(%s, 'UTC')) AS oldest, maxOrNull(toDateTime(%[3]s, 'UTC')) AS newest FROM %[2]s", i, view[0], view[1]))
	}
	return "SELECT view, rows, oldest, newest FROM (" + strings.Join(parts, " UNION ALL ") + ") ORDER BY place"
}()

// UnacceptedIDs returns the ids of the unaccepted changes that a condition selects.
func UnacceptedIDs(ctx context.Context, db *connection.DB, condition string) ([]string, error) {
	found, err := Select[struct{ ID string }](ctx, db, nil, "SELECT id FROM definition_changes WHERE NOT accepted AND ("+condition+")")
	var ids []string
	for _, change := range found {
		ids = append(ids, change.ID)
	}
	return ids, err
}
