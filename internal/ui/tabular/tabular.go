// Package tabular prints rows as a table, JSON or CSV, in each of which recorded text stays text.
package tabular

import (
	"bufio"
	"encoding/csv"
	"fmt"
	"io"
	"strings"

	"github.com/rivo/uniseg"

	"github.com/toolspan/toolspan/internal/base/terminal"
)

// Formats are the names that New accepts.
var Formats = []string{"table", "json", "csv"}

// Writer takes column names once, then rows. Close finishes the output.
type Writer interface {
	Columns(names []string) error
	Row(values []any) error
	Close() error
}

// New returns a writer for one of Formats.
func New(format string, out io.Writer) (Writer, error) {
	switch format {
	case "table":
		return &table{out: bufio.NewWriter(out)}, nil
	case "json":
		return &jsonArray{out: bufio.NewWriter(out)}, nil
	case "csv":
		return &csvFile{out: csv.NewWriter(out), toTerminal: terminal.Is(out)}, nil
	}
	return nil, fmt.Errorf("unknown format %q; use table, json or csv", format)
}

const (
	// pageRows is how many rows are held to choose the columns' widths.
	pageRows = 1000
	// maxPadding keeps one long value from widening every row.
	maxPadding = 60
)

type table struct {
	out     *bufio.Writer
	rows    [][]string
	widths  []int
	numeric []bool
}

func (t *table) Columns(names []string) error {
	t.widths, t.numeric = make([]int, len(names)), make([]bool, len(names))
	t.add(names)
	return nil
}

func (t *table) Row(values []any) error {
	cells := make([]string, len(values))
	for i, value := range values {
		if cells[i] = Text(value); value == nil {
			cells[i] = "-"
		}
		t.numeric[i] = t.numeric[i] || isNumber(value)
	}
	if t.add(cells); len(t.rows) >= pageRows {
		return t.Close()
	}
	return nil
}

func (t *table) add(cells []string) {
	row := make([]string, len(cells))
	for i, cell := range cells {
		row[i] = terminal.Escape(cell)
		t.widths[i] = max(t.widths[i], min(uniseg.StringWidth(row[i]), maxPadding))
	}
	t.rows = append(t.rows, row)
}

func (t *table) Close() error {
	for _, row := range t.rows {
		for i, cell := range row {
			padding := strings.Repeat(" ", max(t.widths[i]-uniseg.StringWidth(cell), 0))
			if row[i] = cell + padding; t.numeric[i] {
				row[i] = padding + cell
			}
		}
		_, _ = t.out.WriteString(strings.TrimRight(strings.Join(row, "  "), " ") + "\n") // Flush reports it
	}
	t.rows = t.rows[:0]
	return t.out.Flush()
}

type jsonArray struct {
	out   *bufio.Writer
	names []string
	rows  int
}

func (j *jsonArray) Columns(names []string) error {
	for _, name := range names {
		j.names = append(j.names, encode(name))
	}
	return nil
}

func (j *jsonArray) Row(values []any) error {
	opening := ",\n{"
	if j.rows++; j.rows == 1 {
		opening = "[\n{"
	}
	members := make([]string, len(values))
	for i, value := range values {
		members[i] = j.names[i] + ":" + encode(value)
	}
	_, err := j.out.WriteString(opening + strings.Join(members, ",") + "}")
	return err
}

func (j *jsonArray) Close() error {
	closing := "\n]\n"
	if j.rows == 0 {
		closing = "[]\n"
	}
	_, _ = j.out.WriteString(closing) // Flush reports it
	return j.out.Flush()
}

type csvFile struct {
	out        *csv.Writer
	toTerminal bool
}

func (c *csvFile) Columns(names []string) error {
	values := make([]any, len(names))
	for i, name := range names {
		values[i] = name
	}
	return c.Row(values)
}

func (c *csvFile) Row(values []any) error {
	cells := make([]string, len(values))
	for i, value := range values {
		cell := Text(value)
		if c.toTerminal || strings.ContainsFunc(cell, func(r rune) bool { return terminal.Hidden(r) && !strings.ContainsRune("\t\r\n", r) }) {
			cell = terminal.Escape(cell)
		}
		if !isNumber(value) && isFormula(cell) {
			cell = "'" + cell
		}
		cells[i] = cell
	}
	return c.out.Write(cells)
}

// isFormula reports whether a spreadsheet would run the text. A negative whole number, such as an error code, is harmless.
func isFormula(cell string) bool {
	if digits, signed := strings.CutPrefix(cell, "-"); signed && digits != "" && strings.Trim(digits, "0123456789") == "" {
		return false
	}
	return strings.IndexAny(strings.TrimLeft(cell, " "), "=+-@\t\r\n＝＋－＠") == 0
}

func (c *csvFile) Close() error {
	c.out.Flush()
	return c.out.Error()
}
