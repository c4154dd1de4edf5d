package store

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"sync"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/pressly/goose/v3"
)

// Each statement in a migration can be run twice, so a migration can be interrupted, or started by several collectors.
//
//go:embed migrations/*.sql
var migrations embed.FS

const versionTable = "schema_versions"

// ErrNewerSchema means that a later release of toolspan has used the database.
var ErrNewerSchema = errors.New("the database was written by a newer toolspan; upgrade this one")

// migrating spares the stores of one process from doing the same work at once.
var migrating sync.Mutex

// Migrate creates the database or brings it up to date. Once it has succeeded it costs nothing.
func (s *Store) Migrate(ctx context.Context) error {
	migrating.Lock()
	defer migrating.Unlock()
	if s.migrated {
		return nil
	}
	files, _ := fs.Sub(migrations, "migrations")
	names, _ := fs.Glob(files, "*.sql")
	var version int64
	err := s.conn.QueryRow(ctx, "SELECT max(version_id) FROM "+versionTable).Scan(&version)
	if hasCode(err, codeUnknownDatabase) {
		err = s.createDatabase(ctx)
	}
	switch latest := int64(len(names)); {
	case err != nil && !hasCode(err, codeUnknownTable):
		return fmt.Errorf("connecting to ClickHouse at %s: %w", s.target, err)
	case version > latest:
		return fmt.Errorf("%w (its schema is version %d, and this one knows %d)", ErrNewerSchema, version, latest)
	case version < latest:
		if err := s.upgrade(ctx, files); err != nil {
			return fmt.Errorf("migrating the database at %s: %w", s.target, err)
		}
	}
	s.migrated = true
	return nil
}

func (s *Store) createDatabase(ctx context.Context) error {
	options := s.target.options
	options.Auth.Database = ""
	conn, err := clickhouse.Open(&options)
	if err != nil {
		return err
	}
	defer conn.Close()
	named := clickhouse.Context(ctx, clickhouse.WithParameters(clickhouse.Parameters{"name": s.target.options.Auth.Database}))
	return conn.Exec(named, "CREATE DATABASE IF NOT EXISTS {name:Identifier}")
}

func (s *Store) upgrade(ctx context.Context, files fs.FS) error {
	options := s.target.options
	options.Settings = clickhouse.Settings{"async_insert": 0}
	maps.Copy(options.Settings, s.target.options.Settings)
	db := clickhouse.OpenDB(&options)
	defer db.Close()
	// goose takes a version table with no row for damage, and an interrupted first start can leave one.
	if _, err := db.ExecContext(ctx, "CREATE TABLE IF NOT EXISTS "+versionTable+
		" (version_id Int64, is_applied UInt8, date Date DEFAULT now(), tstamp DateTime DEFAULT now()) ENGINE = ReplacingMergeTree ORDER BY version_id"); err != nil {
		return err
	}
	if _, err := db.ExecContext(ctx, "INSERT INTO "+versionTable+" (version_id, is_applied) SELECT 0, 1"); err != nil {
		return err
	}
	provider, err := goose.NewProvider(goose.DialectClickHouse, db, files, goose.WithTableName(versionTable), goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return err
	}
	_, err = provider.Up(ctx)
	return err
}
