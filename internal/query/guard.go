package query

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/toolspan/toolspan/internal/storage/connection"
	"github.com/toolspan/toolspan/internal/storage/literal"
)

const explain = "EXPLAIN AST "

var (
	// reading matches the statements that Explore runs. ClickHouse's read-only mode would let a few others through, such as BACKUP.
	reading = regexp.MustCompile(`(?i)^(?:select|with|from|describe|desc|show|explain|exists)\b`)
	// lineComment is at the start of a text.
	lineComment = regexp.MustCompile(`^(?:--|//|#[ !]).*`)
	// errorPlace is in the message of a syntax error. A column is given only if the statement has several lines.
	errorPlace = regexp.MustCompile(`(failed at position |\(line 1, col )(\d+)`)
	// brokenName is an alias with a line break, as ClickHouse formats it.
	brokenName = regexp.MustCompile("AS `(?:[^`]|\\\\`|``)*(?:\\\\n|\n)")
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
	began := time.Now()
	err := r.guard(ctx, sql)
	if err == nil {
		err = r.db.QueryWritten(ctx, into, sql, most)
	}
	if err != nil && ranOutOfTime(ctx, err) {
		waited := time.Since(began).Round(time.Second)
		return fmt.Errorf("the query took too long, and was stopped after %s; a condition on time makes it read less", waited)
	}
	return err
}

// ranOutOfTime goes by the clock too, since the driver's own deadline can pass just before the context's.
func ranOutOfTime(ctx context.Context, err error) bool {
	deadline, limited := ctx.Deadline()
	return connection.HasCode(err, connection.CodeTimeout) || (limited && !time.Now().Before(deadline))
}

// guard returns why a statement may not run, or nil.
func (r *Reader) guard(ctx context.Context, sql string) error {
	if !reading.MatchString(fromFirstWord(sql)) {
		return errors.New("only a query can run here, in readonly mode: SELECT, WITH, DESCRIBE, SHOW or EXPLAIN")
	}
	// ClickHouse's own parser decides what the text names, so no spelling can hide it.
	lines, err := readText[struct{ Explain string }](ctx, r, explain+sql)
	if err != nil {
		return placedAsWritten(err)
	}
	tree := make(syntaxTree, len(lines))
	for i, line := range lines {
		tree[i] = strings.TrimSpace(line.Explain)
	}
	if err := r.checkAliases(ctx, sql, tree); err != nil {
		return err
	}
	functions, err := r.readFunctions(ctx)
	if err != nil {
		return err
	}
	return tree.check(functions)
}

// fromFirstWord skips spaces, opening parentheses and comments. Those in /* */ nest, as they do for ClickHouse.
func fromFirstWord(sql string) string {
	depth := 0
	for sql != "" {
		rest := strings.TrimLeftFunc(sql, func(r rune) bool { return unicode.IsSpace(r) || r == '(' || r == '\uFEFF' })
		switch {
		case strings.HasPrefix(rest, "/*"):
			depth++
			sql = rest[len("/*"):]
		case depth > 0 && strings.HasPrefix(rest, "*/"):
			depth--
			sql = rest[len("*/"):]
		case depth > 0 && rest != "":
			sql = rest[1:]
		case lineComment.MatchString(rest):
			sql = rest[len(lineComment.FindString(rest)):]
		default:
			return rest
		}
	}
	return ""
}

// placedAsWritten makes a syntax error count from the start of what the person wrote.
func placedAsWritten(err error) error {
	if !connection.HasCode(err, connection.CodeSyntaxError) {
		return err
	}
	return errors.New(errorPlace.ReplaceAllStringFunc(err.Error(), func(place string) string {
		parts := errorPlace.FindStringSubmatch(place)
		number, _ := strconv.Atoi(parts[2]) // it is all digits
		return fmt.Sprint(parts[1], number-len(explain))
	}))
}

// checkAliases refuses an alias that could pass for lines of the tree, where the guard goes by a name's neighbours.
func (r *Reader) checkAliases(ctx context.Context, sql string, tree syntaxTree) error {
	if !tree.hasAliases() {
		return nil
	}
	formatted, err := readValues[string](ctx, r, statement{columns: "formatQuerySingleLine(" + literal.String(sql) + ") AS value"})
	if err != nil {
		return err
	}
	if brokenName.MatchString(strings.Join(formatted, "")) {
		return errors.New("an alias with a line break is not allowed here")
	}
	return nil
}
