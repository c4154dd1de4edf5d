package connection

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/toolspan/toolspan/internal/storage/literal"
)

// nestedTuples are the columns of a result that have more than one tuple in their type, by their places.
// The driver fails on a tuple within a tuple, or drops its members, so the server is asked for these as JSON.
type nestedTuples struct{ names map[int]string }

func (*nestedTuples) Error() string { return "a column has a tuple within a tuple" }

// findNestedTuples returns nil if there are none.
func findNestedTuples(types []driver.ColumnType) *nestedTuples {
	names := map[int]string{}
	for i, columnType := range types {
		if strings.Count(columnType.DatabaseTypeName(), "Tuple(") > 1 {
			names[i] = columnType.Name()
		}
	}
	if len(names) == 0 {
		return nil
	}
	return &nestedTuples{names: names}
}

// asJSON returns a query that gives those columns as JSON.
func (n *nestedTuples) asJSON(query string) string {
	var replaced []string
	for _, name := range n.names {
		replaced = append(replaced, fmt.Sprintf("toJSONString(%s) AS %[1]s", literal.Identifier(name)))
	}
	// The line break ends a comment.
	return fmt.Sprintf("SELECT * REPLACE (%s) FROM (%s\n)", strings.Join(replaced, ", "), strings.TrimRight(query, "; \t\r\n"))
}

// decoding returns a table for that query's result.
func (n *nestedTuples) decoding(into Table) Table { return jsonDecoder{Table: into, names: n.names} }

type jsonDecoder struct {
	Table
	names map[int]string
}

func (d jsonDecoder) Row(values []any) error {
	for i, name := range d.names {
		text, _ := values[i].(string)
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.UseNumber()
		if err := decoder.Decode(&values[i]); err != nil {
			return fmt.Errorf("reading the column %s: %w", name, err)
		}
	}
	return d.Table.Row(values)
}
