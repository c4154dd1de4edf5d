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

// SampleSQL is a statement for Explore that a newcomer can start from.
const SampleSQL = "SELECT server, tool, count() AS calls FROM calls GROUP BY ALL ORDER BY calls DESC"

// Explore runs a statement that a person has written, and streams its result.
// Whatever the login may do, the statement cannot write, or reach files or other hosts.
func (r *Reader) Explore(ctx context.Context, sql string, into Table) error {
	return r.ExploreFirst(ctx, sql, into, Most{})
}

// Most bounds a result.
type Most = connection.Most

// ExploreFirst is Explore for a caller that wants only the first rows. A result comes in blocks of many, which it would have to hold.
func (r *Reader) ExploreFirst(ctx context.Context, sql string, into Table, most Most) error {
	if err := r.guard(ctx, sql); err != nil {
		return err
	}
	return r.db.QueryWritten(ctx, into, sql, most)
}

// guard returns why a statement may not run, or nil.
func (r *Reader) guard(ctx context.Context, sql string) error {
	if !reading.MatchString(sql) {
		return errors.New("only a query can run here, in readonly mode: SELECT, WITH, DESCRIBE, SHOW or EXPLAIN")
	}
	// ClickHouse's own parser decides what the text names, so no spelling can hide it.
	tree, err := readText[struct{ Explain string }](ctx, r, "EXPLAIN AST "+sql)
	if err != nil {
		return err
	}
	refusedTables, err := readValues[string](ctx, r, statement{
		columns: "lower(name) AS value",
		from:    "system.table_functions",
		where:   "value NOT IN " + literal.Strings(harmless),
	})
	if err != nil {
		return err
	}
	for _, node := range tree {
		if err := checkNode(node.Explain, refusedTables); err != nil {
			return err
		}
	}
	return nil
}

// checkNode judges one line of a syntax tree, such as "Function file (children 1)".
func checkNode(line string, refusedTables []string) error {
	words := append(strings.Fields(strings.ToLower(line)), "", "")
	kind, name := words[0], words[1]
	isRefusedTable := kind == "function" && slices.Contains(refusedTables, name)
	// A function's name can also be passed to another function, and is then an identifier.
	isOutward := (kind == "function" || kind == "identifier") &&
		slices.ContainsFunc(embedded.OutwardFunctions, func(outward string) bool { return strings.EqualFold(outward, name) })
	if isRefusedTable || isOutward {
		return fmt.Errorf("%s is not allowed here, since it could reach files or other hosts", name)
	}
	// The tree does not show what these two hold.
	if kind == "set" || strings.HasPrefix(kind, "columnsapply") {
		return errors.New("SETTINGS and APPLY are not allowed here")
	}
	return nil
}
