package query

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/toolspan/toolspan/internal/storage/connection"
	"github.com/toolspan/toolspan/internal/storage/embedded"
	"github.com/toolspan/toolspan/internal/storage/literal"
)

var (
	// reading matches the statements that Explore runs. ClickHouse's read-only mode would let a few others through, such as BACKUP.
	reading = regexp.MustCompile(`(?is)^(?:\s|\(|--[^\n]*\n|/\*[^*/]*\*/)*(?:select|with|from|describe|desc|show|explain|exists)\b`)
	// harmless are the table functions that read nothing outside the query. All others are refused, those of later versions too.
	harmless = []string{"numbers", "numbers_mt", "zeros", "generateseries", "generate_series", "view"}
)

// Explore is Query for a statement that a person has written. Whatever the login may do, it cannot write, or reach files or other hosts.
func Explore(ctx context.Context, s *connection.DB, into connection.Table, query string) error {
	if !reading.MatchString(query) {
		return errors.New("only a query can run here, in readonly mode: SELECT, WITH, DESCRIBE, SHOW or EXPLAIN")
	}
	// ClickHouse's own parser decides what the text names, so no spelling can hide it.
	tree, err := Select[struct{ Explain string }](ctx, s, nil, "EXPLAIN AST "+query)
	if err != nil {
		return err
	}
	tables, err := Select[struct{ Name string }](ctx, s, nil, "SELECT lower(name) AS name FROM system.table_functions WHERE name NOT IN "+literal.Strings(harmless))
	if err != nil {
		return err
	}
	for _, node := range tree {
		words := append(strings.Fields(strings.ToLower(node.Explain)), "", "")
		kind, name := words[0], words[1]
		switch isTable := slices.Contains(tables, struct{ Name string }{name}); {
		case kind == "function" && isTable, (kind == "function" || kind == "identifier") && slices.ContainsFunc(embedded.OutwardFunctions, func(f string) bool { return strings.EqualFold(f, name) }):
			return fmt.Errorf("%s is not allowed here, since it could reach files or other hosts", name)
		case kind == "set" || strings.HasPrefix(kind, "columnsapply"): // the tree does not show what these hold
			return errors.New("SETTINGS and APPLY are not allowed here")
		}
	}
	return s.Query(ctx, into, query)
}
