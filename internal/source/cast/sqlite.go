package cast

import (
	"context"
	"database/sql"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/zeebo/xxh3"
	_ "modernc.org/sqlite" // the driver
)

// stampOf returns a text that changes whenever the database or its write-ahead log does. It is empty if there is neither.
func stampOf(path string) string {
	var stamp string
	for _, file := range []string{path, path + "-wal"} {
		if info, err := os.Stat(file); err == nil && info.Size() > 0 {
			stamp += fmt.Sprint(file, info.Size(), info.ModTime())
		}
	}
	return stamp
}

func openReadOnly(path string) (*sql.DB, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	address := url.URL{
		Scheme:   "file",
		Path:     "/" + strings.TrimPrefix(filepath.ToSlash(absolute), "/"), // on Windows it begins with a drive
		RawQuery: "mode=ro&_pragma=busy_timeout(5000)",
	}
	return sql.Open("sqlite", address.String())
}

// row holds a row's values as text, by column. A null and a missing column are both empty.
type row map[string]string

// timeLayouts are the ways in which CAST has written times. SQLite's own have no zone, and are UTC.
var timeLayouts = []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04:05Z0700"}

// time returns the time in the first of some columns that holds one, or the zero time.
func (r row) time(columns ...string) time.Time {
	for _, column := range columns {
		text := strings.Replace(r[column], " ", "T", 1)
		for _, layout := range timeLayouts {
			if at, err := time.Parse(layout, text); err == nil {
				return at
			}
		}
	}
	return time.Time{}
}

// scan calls take for each row of a table, if the table exists, with a hash of the row's values.
// Most rows are known by their hash, so the values are gathered only if take asks for them before it returns.
func scan(ctx context.Context, db *sql.DB, table string, take func(hash uint64, values func() row)) error {
	var exists bool
	if err := db.QueryRowContext(ctx, "SELECT count(*) > 0 FROM sqlite_master WHERE name = ?", table).Scan(&exists); err != nil {
		return err
	}
	if !exists {
		return nil
	}
	rows, err := db.QueryContext(ctx, "SELECT * FROM "+table) //nolint:gosec // the name is one of those in tables
	if err != nil {
		return err
	}
	defer rows.Close()
	columns, err := rows.Columns()
	if err != nil {
		return err
	}
	cells := make([]sql.NullString, len(columns))
	pointers := make([]any, len(columns))
	for i := range cells {
		pointers[i] = &cells[i]
	}
	values := func() row {
		byColumn := row{}
		for i, column := range columns {
			byColumn[column] = cells[i].String
		}
		return byColumn
	}
	for rows.Next() {
		if err := rows.Scan(pointers...); err != nil {
			return err
		}
		hash := xxh3.HashString(table)
		for _, cell := range cells {
			hash = xxh3.HashStringSeed(cell.String, hash)
		}
		take(hash, values)
	}
	return rows.Err()
}
