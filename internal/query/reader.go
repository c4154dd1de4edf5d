// Package query takes a connection to the store and typed filters, and gives typed answers from the public views.
//
// Each question is one method of Reader, in the file of its subject. No caller writes SQL or quotes a value.
// The SQL of Grafana's panels and of the alert rules is built from the same statements and figures,
// so the page, the commands, the dashboards and the alerts cannot disagree.
//
// Wherever a question takes a limit, 0 means none.
package query

import (
	"context"
	"errors"
	"time"

	"github.com/toolspan/toolspan/internal/storage/connection"
)

// ErrNotFound is the answer to a question about one call, event or session that the store does not hold.
var ErrNotFound = errors.New("that is not in the store, or no longer")

// quickToRead is how many calls can all be read in well under a second.
const quickToRead = 500_000

// Reader answers questions. It works with any login, changes nothing, and is safe for concurrent use.
type Reader struct {
	db   *connection.DB
	zone *time.Location
	// ask runs a statement whose result is small enough to hold.
	ask func(ctx context.Context, into Table, sql string) error
	// largeRange is the number of calls above which a question takes shortcuts.
	largeRange uint64
}

// NewReader returns a Reader that gives times, and counts days, in a zone. The caller still owns db.
func NewReader(db *connection.DB, zone *time.Location) *Reader {
	return &Reader{db: db, zone: zone, ask: db.Query, largeRange: quickToRead}
}

// Table receives a result too large to hold, or whose columns are not known beforehand, row by row.
type Table = connection.Table
