package erase

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/toolspan/toolspan/internal/storage/connection"
	"github.com/toolspan/toolspan/internal/storage/literal"
)

// restoreNote begins the comment of a table whose old_parts_lifetime is shortened. What follows is the value to put back, or nothing.
// The table itself holds it, so that it outlasts a kill.
const restoreNote = "toolspan has lowered old_parts_lifetime for a removal, from: "

var ownLifetime = regexp.MustCompile(`\bold_parts_lifetime = (\d+)`)

// shortenLifetime makes a table keep its replaced parts only until they are flushed, and not for a server's eight minutes.
func shortenLifetime(ctx context.Context, db *connection.DB, table string) error {
	var engine, comment string
	query := "SELECT engine_full, comment FROM system.tables WHERE database = currentDatabase() AND name = " + literal.String(table)
	if err := db.Scan(ctx, query, &engine, &comment); err != nil || strings.HasPrefix(comment, restoreNote) {
		return err
	}
	note := restoreNote
	if own := ownLifetime.FindStringSubmatch(engine); own != nil {
		note += own[1]
	}
	if err := db.Exec(ctx, fmt.Sprintf("ALTER TABLE %s MODIFY COMMENT %s", table, literal.String(note))); err != nil {
		return err
	}
	return db.Exec(ctx, fmt.Sprintf("ALTER TABLE %s MODIFY SETTING old_parts_lifetime = %.0f", table, flushedAfter.Seconds()))
}

// RestoreLifetimes undoes what a removal that was killed has left changed in the tables' settings.
func RestoreLifetimes(ctx context.Context, db *connection.DB) error {
	return db.OnEachNode(ctx, func(alone *connection.DB, _ connection.Node) error { return restoreLifetimes(ctx, alone) })
}

func restoreLifetimes(ctx context.Context, db *connection.DB) error {
	var tables []string
	var lifetimes []int64
	query := fmt.Sprintf(`SELECT groupArray(name), groupArray(ifNull(toInt64OrNull(substring(comment, %d)), -1)) FROM system.tables
		WHERE database = currentDatabase() AND startsWith(comment, %s)`, len(restoreNote)+1, literal.String(restoreNote))
	if err := db.Scan(ctx, query, &tables, &lifetimes); err != nil {
		return err
	}
	for i, table := range tables {
		alter := "ALTER TABLE " + literal.Identifier(table)
		restore := " RESET SETTING old_parts_lifetime"
		if lifetimes[i] >= 0 {
			restore = fmt.Sprint(" MODIFY SETTING old_parts_lifetime = ", lifetimes[i])
		}
		// A server that forbids this has forbidden the lowering too.
		err := db.Exec(ctx, alter+restore)
		if err != nil && !connection.HasCode(err, connection.CodeAccessDenied, connection.CodeConstraintViolated) {
			return err
		}
		if err := db.Exec(ctx, alter+" MODIFY COMMENT ''"); err != nil {
			return err
		}
	}
	return nil
}
