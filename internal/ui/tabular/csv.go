package tabular

import (
	"encoding/csv"
	"strings"

	"github.com/toolspan/toolspan/internal/base/terminal"
)

// formulaStarts are the characters that make a spreadsheet run a cell. The last four are the full-width forms of the first four.
const formulaStarts = "=+-@\t\r\n＝＋－＠"

// csvFile writes CSV that is safe to open in a spreadsheet, and to print.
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
		cells[i] = c.cell(value)
	}
	return c.out.Write(cells)
}

func (c *csvFile) Close() error {
	c.out.Flush()
	return c.out.Error()
}

func (c *csvFile) cell(value any) string {
	text := Text(value)
	if c.toTerminal || strings.ContainsFunc(text, unsafeInFile) {
		text = terminal.Escape(text)
	}
	if !isNumber(value) && isFormula(text) {
		return "'" + text // A leading apostrophe tells a spreadsheet that the cell is text.
	}
	return text
}

// unsafeInFile reports whether r could harm a terminal on which the file is printed later. Tabs and line breaks may stay.
func unsafeInFile(r rune) bool { return terminal.Hidden(r) && !strings.ContainsRune("\t\r\n", r) }

// isFormula reports whether a spreadsheet would run the text. A negative whole number, such as an error code, is harmless.
func isFormula(text string) bool {
	if digits, negative := strings.CutPrefix(text, "-"); negative && digits != "" && strings.Trim(digits, "0123456789") == "" {
		return false
	}
	return strings.IndexAny(strings.TrimLeft(text, " "), formulaStarts) == 0
}
