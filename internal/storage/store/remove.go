package store

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/zeebo/xxh3"
)

// Removal is a request to delete. Nothing that it deletes is stored again, from a file or from a sender's backlog.
type Removal struct{ keys map[uint64]time.Time }

// Before is the removal of all that happened before a time.
func Before(t time.Time) Removal { return Removal{map[uint64]time.Time{everything: t}} }

// ContentBefore is the removal of only the content of that.
func ContentBefore(t time.Time) Removal { return Removal{map[uint64]time.Time{allContent: t}} }

// Subject is a user or a session.
type Subject struct{ User, Session string }

// Reach returns the sessions that are a subject's alone, and the spans in which other observers saw its calls.
func (s *Store) Reach(ctx context.Context, of Subject) (sessions []string, spans []uint64, err error) {
	sessions = []string{of.Session}
	if of.User != "" {
		const seen = "(SELECT session, user FROM spans UNION ALL SELECT session, user FROM logs UNION ALL SELECT session, user FROM usage)"
		// Some servers have one session for everyone.
		err = s.scan(ctx, fmt.Sprintf(`SELECT groupArray(session) FROM (SELECT session FROM %s WHERE session != '' GROUP BY session
			HAVING countIf(user = %s) > 0 AND countIf(user NOT IN ('', %[2]s)) = 0)`, seen, Quote(of.User)), &sessions)
	}
	if err == nil {
		own := "session IN " + QuoteAll(sessions)
		if of.User != "" {
			own += " OR user = " + Quote(of.User)
		}
		err = s.scan(ctx, fmt.Sprintf(`SELECT groupUniqArrayArray(members) FROM spans WHERE synthetic
			AND (%s OR arrayExists(id -> id GLOBAL IN (SELECT span_id FROM spans WHERE role = 'member' AND (%[1]s)), members))`, own), &spans)
	}
	return sessions, spans, err
}

// Erasure returns the removal of all that is recorded of a subject so far.
func (s *Store) Erasure(ctx context.Context, of Subject) (Removal, error) {
	sessions, spans, err := s.Reach(ctx, of)
	now, removal := time.Now(), Removal{map[uint64]time.Time{}}
	if of.User != "" {
		removal.keys[xxh3.HashString(userKey+of.User)] = now
	}
	for _, session := range sessions {
		removal.keys[xxh3.HashString(sessionKey+session)] = now
	}
	for _, id := range spans {
		if id > allContent {
			removal.keys[id] = now
		}
	}
	return removal, err
}

// Count is how many rows of one kind a removal concerns.
type Count struct {
	What string
	Rows uint64
}

// Preview counts what a removal would delete or change.
func (s *Store) Preview(ctx context.Context, removal Removal) (counts []Count, err error) {
	for _, w := range slices.DeleteFunc(sweeps(removal.keys), func(w sweep) bool { return w.what == "" }) {
		count := Count{What: w.what}
		query := fmt.Sprintf("SELECT count() FROM %s FINAL WHERE (%s)", w.table, w.where)
		if w.counted != "" {
			query += " AND " + w.counted
		}
		if err := s.scan(ctx, query, &count.Rows); err != nil {
			return nil, err
		}
		counts = append(counts, count)
	}
	return counts, nil
}

// Remove carries a removal out, and rewrites the files that held it. After an error, doing it again finishes the work.
func (s *Store) Remove(ctx context.Context, removal Removal) error {
	var rows []*removalRow
	for key, until := range removal.keys {
		rows = append(rows, &removalRow{key, until})
	}
	if err := insert(ctx, s, "removals", removalColumns, rows); err != nil {
		return err
	}
	return s.enforce(ctx, removal.keys)
}

// Retain removes what is older than the given ages, of which zero keeps for ever.
// From two days up it cuts at midnight UTC, so that whole days are dropped and nothing is rewritten.
func (s *Store) Retain(ctx context.Context, all, content time.Duration) error {
	if err := s.Migrate(ctx); err != nil {
		return err
	}
	for _, rule := range []struct {
		key uint64
		age time.Duration
	}{{everything, all}, {allContent, content}} {
		cut := time.Now().Add(-rule.age)
		if rule.age >= 48*time.Hour {
			cut = cut.Truncate(24 * time.Hour)
		}
		if rule.age > 0 {
			if err := s.Remove(ctx, Removal{map[uint64]time.Time{rule.key: cut}}); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Store) enforce(ctx context.Context, keys map[uint64]time.Time) error {
	var reach time.Time
	for key, until := range keys {
		if key != allContent && until.After(reach) {
			reach = until
		}
	}
	// The rollups stop counting before the calls go, and are rebuilt after.
	outdate := func() error {
		return s.exec(ctx, "INSERT INTO marks SELECT hour, 1 FROM _hours WHERE size > 0 AND hour < "+Time(reach))
	}
	if err := outdate(); err != nil {
		return err
	}
	err := s.onEachNode(ctx, func(node *Store, local func(string) string) error {
		if until, found := keys[everything]; found {
			if err := node.dropDays(ctx, until, local("spans"), local("logs")); err != nil {
				return err
			}
		}
		for _, w := range sweeps(keys) {
			if err := node.sweep(ctx, local(w.table), w); err != nil {
				return fmt.Errorf("removing from %s: %w", w.table, err)
			}
		}
		return nil
	})
	if err == nil {
		err = outdate()
	}
	if err != nil {
		return err
	}
	return s.RollUp(ctx)
}
