package matching

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/toolspan/toolspan/internal/process/match"
	"github.com/toolspan/toolspan/internal/storage/rows"
	"github.com/toolspan/toolspan/internal/storage/table"
)

// changeColumns hold a changed row, and the key of the stored row that gives it the rest.
var changeColumns = slices.Concat(
	table.Within(rows.MatchColumns, func(c *match.Change) *match.Span { return &c.Row }),
	table.Prefixed("source_", table.Within(rows.KeyColumns, func(c *match.Change) *match.Span { return &c.Source })),
)

// apply writes changed rows. Their content and details are copied inside the server.
func (m *Matcher) apply(ctx context.Context, changes []match.Change) error {
	ctx, err := table.Attach(ctx, "changes", changeColumns, table.Pointers(changes))
	if err != nil {
		return err
	}
	targets := []string{table.Names("", rows.MatchColumns), table.Names("", rows.ContentColumns)}
	values := []string{table.Names("c.", rows.MatchColumns), table.Names("s.", rows.ContentColumns)}
	for _, detail := range rows.DetailColumns {
		targets = append(targets, detail.Name)
		values = append(values, fmt.Sprintf("if(c.synthetic, '', s.%s)", detail.Name))
	}
	return m.db.Exec(ctx, fmt.Sprintf(`INSERT INTO spans (%s) SELECT %s
		FROM (SELECT * FROM spans FINAL WHERE time GLOBAL IN (SELECT source_time FROM changes)) AS s
		JOIN changes AS c ON (%s) = (%s)`,
		strings.Join(targets, ", "), strings.Join(values, ", "),
		table.Names("s.", rows.KeyColumns), table.Names("c.source_", rows.KeyColumns)))
}
