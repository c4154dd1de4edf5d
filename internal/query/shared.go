package query

import (
	"context"
	"sync"
	"time"

	"github.com/toolspan/toolspan/internal/storage/connection"
)

// Shared gives Readers of one login, in any zones, that send each statement to the store only once between them.
// Its answers never change, so it is only for as long as nothing is written. It is safe for concurrent use.
type Shared struct {
	db *connection.DB
	// answers holds a func() (*heldResult, error) for the text of each statement.
	answers sync.Map
}

// Share returns a Shared that has read nothing yet. The caller still owns db.
func Share(db *connection.DB) *Shared { return &Shared{db: db} }

// Reader is NewReader. The lists in the rows that it gives may be another Reader's too, and must not be changed.
func (s *Shared) Reader(zone *time.Location) *Reader {
	reader := NewReader(s.db, zone)
	reader.ask = s.ask
	return reader
}

func (s *Shared) ask(ctx context.Context, into Table, sql string) error {
	read, _ := s.answers.LoadOrStore(sql, sync.OnceValues(func() (*heldResult, error) {
		given := &heldResult{}
		err := s.db.Query(ctx, given, sql)
		return given, err
	}))
	given, err := read.(func() (*heldResult, error))()
	if err != nil {
		s.answers.Delete(sql)
		return err
	}
	return given.repeat(into)
}

// heldResult is a Table that keeps rows as the store gave them.
type heldResult struct {
	names []string
	rows  [][]any
}

func (h *heldResult) Columns(names []string) error {
	h.names = names
	return nil
}

func (h *heldResult) Row(values []any) error {
	h.rows = append(h.rows, values)
	return nil
}

func (h *heldResult) repeat(into Table) error {
	if err := into.Columns(h.names); err != nil {
		return err
	}
	for _, row := range h.rows {
		if err := into.Row(row); err != nil {
			return err
		}
	}
	return nil
}
