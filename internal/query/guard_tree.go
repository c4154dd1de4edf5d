package query

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/toolspan/toolspan/internal/storage/embedded"
	"github.com/toolspan/toolspan/internal/storage/literal"
)

var (
	// harmless are the table functions that read nothing outside the query. All others are refused, those of later versions too.
	harmless = []string{"numbers", "numbers_mt", "zeros", "generateseries", "generate_series", "view"}
	// outward are the ordinary functions that reach a file or a host. The last ones ask a model that the server has been set up with.
	outward = slices.Concat(embedded.OutwardFunctions, []string{"aiClassify", "aiEmbed", "aiExtract", "aiGenerate", "aiTranslate"})
	// patternArguments are the lines after a function whose first argument, of several, is a string with a brace.
	patternArguments = regexp.MustCompile(`^ExpressionList \(children (?:[2-9]|\d\d+)\)\nLiteral '(?:[^'\\]|\\.)*\{`)
)

// functionNames are those that the guard looks for, in lower case.
type functionNames struct {
	refusedTables []string
	// higherOrder take another function as their first argument.
	higherOrder []string
}

func (r *Reader) readFunctions(ctx context.Context) (functionNames, error) {
	const names = "lower(name) AS value"
	tables, err := readValues[string](ctx, r, statement{
		columns: names,
		from:    "system.table_functions",
		where:   "value NOT IN " + literal.Strings(harmless),
	})
	if err != nil {
		return functionNames{}, err
	}
	// An older server lacks the column, and its functions of this kind are all named for arrays or maps.
	higherOrder, err := readValues[string](ctx, r, statement{
		columns: names,
		from:    "system.functions",
		where:   "[COLUMNS('^higher_order$'), match(name, '^(array|map)')][1] = 1",
	})
	return functionNames{refusedTables: tables, higherOrder: higherOrder}, err
}

// syntaxTree has a line for each node, such as "Function file (children 1)". A node's first child is on the next line.
type syntaxTree []string

// node returns the first two words of a line, in lower case.
func (t syntaxTree) node(at int) (kind, name string) {
	if at < 0 {
		return "", ""
	}
	words := append(strings.Fields(strings.ToLower(t[at])), "", "")
	return words[0], words[1]
}

func (t syntaxTree) hasAliases() bool {
	return slices.ContainsFunc(t, func(line string) bool { return strings.Contains(line, "(alias") })
}

func (t syntaxTree) check(functions functionNames) error {
	for at := range t {
		kind, name := t.node(at)
		isOutward := slices.ContainsFunc(outward, func(function string) bool { return strings.EqualFold(function, name) })
		switch {
		case kind == "function" && name == "format":
			if !t.formatsText(at) {
				return errors.New("format is allowed here only with a written pattern, as in format('{} calls', n), and not as a table")
			}
		case kind == "function" && (isOutward || slices.Contains(functions.refusedTables, name)),
			kind == "identifier" && isOutward && t.isPassedTo(at, functions.higherOrder):
			return fmt.Errorf("%s is not allowed here, since it could reach files or other hosts", name)
		case kind == "set" || strings.HasPrefix(kind, "columnsapply"):
			// The tree does not show what these two hold.
			return errors.New("SETTINGS and APPLY are not allowed here")
		}
	}
	return nil
}

// formatsText tells the function format from the table of that name, whose data can hold expressions that the tree does not show.
// The table's first argument is the name of a format, and no such name has a brace.
func (t syntaxTree) formatsText(at int) bool {
	return patternArguments.MatchString(strings.Join(t[at+1:min(at+3, len(t))], "\n"))
}

// isPassedTo reports whether a node is the first argument of one of some functions. There alone a name can mean a function.
func (t syntaxTree) isPassedTo(at int, functions []string) bool {
	parent, _ := t.node(at - 1)
	kind, name := t.node(at - 2)
	return parent == "expressionlist" && kind == "function" && slices.Contains(functions, name)
}
