package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"
)

// StatsQuery gives the rows and the oldest and newest time of each public view.
var StatsQuery = func() string {
	var parts []string
	for i, view := range [][2]string{
		{"calls", "time"}, {"otel_traces", "Timestamp"}, {"events", "time"}, {"model_calls", "time"}, {"agent_runs", "time"},
		{"definitions", "since"}, {"definition_changes", "time"},
	} {
		parts = append(parts, fmt.Sprintf("SELECT %d AS place, '%s' AS view, count() AS rows, minOrNull(toDateTime(%s, 'UTC')) AS oldest, maxOrNull(toDateTime(%[3]s, 'UTC')) AS newest FROM %[2]s", i, view[0], view[1]))
	}
	return "SELECT view, rows, oldest, newest FROM (" + strings.Join(parts, " UNION ALL ") + ") ORDER BY place"
}()

// Size returns the bytes that the tables take on disk, on all nodes together.
func (s *Store) Size(ctx context.Context) (total uint64, err error) {
	err = s.onEachNode(ctx, func(node *Store, _ func(string) string) error {
		var size uint64
		err := node.scan(ctx, "SELECT sum(ifNull(total_bytes, 0)) FROM system.tables WHERE database = currentDatabase()", &size)
		total += size
		return err
	})
	return total, err
}

// AwaitCleanup waits, for as long as ctx lasts, until ClickHouse has deleted the files that a removal replaced.
func (s *Store) AwaitCleanup(ctx context.Context) error {
	began := time.Now()
	return s.onEachNode(ctx, func(node *Store, _ func(string) string) error {
		for {
			var left uint64
			err := node.scan(ctx, "SELECT count() FROM system.parts WHERE database = currentDatabase() AND NOT active AND remove_time <= "+Time(began.Add(time.Second)), &left)
			if err != nil || left == 0 {
				return err
			}
			time.Sleep(200 * time.Millisecond)
		}
	})
}

// Backup writes the whole database, as it is at one moment, to a folder that the server allows for backups.
func (s *Store) Backup(ctx context.Context, path string) error {
	return s.exec(ctx, fmt.Sprintf("BACKUP DATABASE %s TO File(%s)", identifier(s.target.options.Auth.Database), Quote(path)))
}

// restored are the tables that a backup adds to. The others are rebuilt from them.
var restored = []string{"spans", "logs", "usage", "runs", "lists", "listings", "findings", "acceptances", "aliases", "removals", "settings", "pulses", "tokens"}

// Restore adds what a backup holds to the store, which counts nothing twice. What was erased by name stays erased.
func (s *Store) Restore(ctx context.Context, path string) (err error) {
	target := s.target
	target.options.Auth.Database = "toolspan_restore_" + strings.ToLower(rand.Text()[:8])
	scratch := identifier(target.options.Auth.Database)
	defer func() {
		err = errors.Join(err, s.exec(context.WithoutCancel(ctx), "DROP DATABASE IF EXISTS "+scratch+" SYNC"))
	}()
	if err := s.exec(ctx, fmt.Sprintf("RESTORE DATABASE %s AS %s FROM File(%s)", identifier(s.target.options.Auth.Database), scratch, Quote(path))); err != nil {
		return fmt.Errorf("reading the backup: %w", err)
	}
	backup, err := Open(target)
	if err != nil {
		return err
	}
	defer backup.Close()
	if err := backup.Migrate(ctx); err != nil {
		return err
	}
	for _, table := range restored {
		if err := s.exec(ctx, fmt.Sprintf("INSERT INTO %s SELECT * FROM %s.%[1]s", table, scratch)); err != nil {
			return fmt.Errorf("restoring %s: %w", table, err)
		}
	}
	if err := s.exec(ctx, "INSERT INTO marks SELECT toStartOfHour(time) AS hour, count() FROM "+scratch+".spans GROUP BY hour"); err != nil {
		return err
	}
	p, err := s.currentPolicy(ctx)
	if err != nil {
		return err
	}
	erased := maps.Clone(p.removed)
	delete(erased, everything)
	delete(erased, allContent)
	return errors.Join(s.enforce(ctx, erased), s.refreshPrices(ctx))
}
