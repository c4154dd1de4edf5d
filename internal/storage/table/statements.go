package table

import (
	"context"
	"fmt"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/ext"
	chcolumn "github.com/ClickHouse/clickhouse-go/v2/lib/column"

	"github.com/toolspan/toolspan/internal/storage/connection"
)

// Insert adds rows to a table.
func Insert[Row any](ctx context.Context, db *connection.DB, table string, columns []Column[Row], rows []*Row) error {
	if len(rows) == 0 {
		return nil
	}
	// An attached table, unlike the driver's batch, takes columns that encode themselves.
	ctx, err := Attach(ctx, "sent", columns, rows)
	if err != nil {
		return fmt.Errorf("encoding %s: %w", table, err)
	}
	if err := db.Exec(ctx, fmt.Sprintf("INSERT INTO %s (%s) SELECT * FROM sent", table, Names("", columns))); err != nil {
		return fmt.Errorf("inserting %s: %w", table, err)
	}
	return nil
}

// Select reads rows. From is the query's text after the word FROM.
func Select[Row any](ctx context.Context, db *connection.DB, columns []Column[Row], from string) (rows []*Row, err error) {
	err = db.Retry(ctx, func() error {
		rows, err = read(ctx, db, columns, "SELECT "+Names("", columns)+" FROM "+from)
		return err
	})
	return rows, err
}

func read[Row any](ctx context.Context, db *connection.DB, columns []Column[Row], query string) ([]*Row, error) {
	result, err := db.Rows(ctx, query)
	if err != nil {
		return nil, err
	}
	defer result.Close()
	var rows []*Row
	var current Row
	fields := Fields(&current, columns)
	labels := newLabelSharer(columns, fields)
	for result.Next() {
		if err := result.Scan(fields...); err != nil {
			return nil, err
		}
		labels.share()
		rows = append(rows, new(current))
	}
	if err := result.Err(); err != nil {
		return nil, err
	}
	return rows, nil
}

// Attach returns a context whose statements can read rows as a table of this name.
func Attach[Row any](ctx context.Context, name string, columns []Column[Row], rows []*Row) (context.Context, error) {
	var structure []func(*ext.Table) error
	for _, column := range columns {
		structure = append(structure, ext.Column(column.Name, chcolumn.Type(column.wireType)))
	}
	attached, err := ext.NewTable(name, structure...)
	if err != nil {
		return nil, err
	}
	if err := fill(attached.Block().Columns, columns, rows); err != nil {
		return nil, err
	}
	return clickhouse.Context(ctx, clickhouse.WithExternalTable(attached)), nil
}

var idColumns = []Column[uint64]{Number("id", func(id *uint64) *uint64 { return id })}

// AttachIDs is Attach for a list of numbers, as the table ids.
func AttachIDs(ctx context.Context, ids []uint64) (context.Context, error) {
	return AttachNumbers(ctx, "ids", ids)
}

// AttachNumbers is AttachIDs for a table of another name.
func AttachNumbers(ctx context.Context, name string, ids []uint64) (context.Context, error) {
	return Attach(ctx, name, idColumns, Pointers(ids))
}
