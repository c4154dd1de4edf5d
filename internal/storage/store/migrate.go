package store

import (
	"context"
	"database/sql"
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

var migrationFiles, _ = fs.Glob(migrations, "migrations/*.sql")

const versionTable = "schema_versions"

// OldestClickHouse is the first release with all that the schema uses.
const OldestClickHouse = "26.3"

var (
	// ErrNewerSchema means that a later release of toolspan has used the database.
	ErrNewerSchema = errors.New("the database was written by a newer toolspan; upgrade this one")
	// errUnsuitable means that the server, as it is, cannot hold the store.
	errUnsuitable = errors.New("this ClickHouse cannot be used")
)

// migrating spares the stores of one process from doing the same work at once.
var migrating sync.Mutex

func checkVersion(version int64) error {
	if known := int64(len(migrationFiles)); version > known {
		return fmt.Errorf("%w (its schema is version %d, and this one knows %d)", ErrNewerSchema, version, known)
	}
	return nil
}

// Migrate creates the database or brings it up to date. Once it has succeeded it costs nothing.
func (s *Store) Migrate(ctx context.Context) error {
	migrating.Lock()
	defer migrating.Unlock()
	if s.migrated {
		return nil
	}
	version, err := s.schemaVersion(ctx)
	if err != nil {
		return err
	}
	if s.target.cluster != "" {
		err = s.migrateCluster(ctx, version)
	} else if version < int64(len(migrationFiles)) {
		err = s.upgrade(ctx, layout{})
	}
	if err == nil {
		err = s.refreshPrices(ctx)
	}
	if err != nil {
		return fmt.Errorf("preparing the database at %s: %w", s.target, err)
	}
	s.migrated = true
	return nil
}

// schemaVersion creates the database if it is missing, and refuses a server or a schema that this release cannot use.
func (s *Store) schemaVersion(ctx context.Context) (version int64, err error) {
	err = s.conn.QueryRow(ctx, "SELECT max(version_id) FROM "+versionTable).Scan(&version)
	if err != nil {
		if unsuitable := s.createDatabase(ctx, hasCode(err, codeUnknownDatabase)); errors.Is(unsuitable, errUnsuitable) || hasCode(err, codeUnknownDatabase) {
			err = unsuitable
		}
	}
	if err != nil && !hasCode(err, codeUnknownTable) {
		return 0, fmt.Errorf("connecting to ClickHouse at %s: %w", s.target, err)
	}
	return version, checkVersion(version)
}

func (s *Store) createDatabase(ctx context.Context, missing bool) error {
	options := s.target.options
	options.Auth.Database = ""
	conn, err := clickhouse.Open(&options)
	if err != nil {
		return err
	}
	defer conn.Close()
	var running string
	if err := conn.QueryRow(ctx, "SELECT version()").Scan(&running); err != nil {
		return err
	}
	if err := CheckClickHouse(running); err != nil || !missing {
		return err
	}
	return conn.Exec(ctx, "CREATE DATABASE IF NOT EXISTS "+identifier(s.target.options.Auth.Database))
}

// CheckClickHouse refuses a version older than OldestClickHouse.
func CheckClickHouse(version string) error {
	number := func(text string) int {
		var year, month int
		_, _ = fmt.Sscanf(text, "%d.%d", &year, &month)
		return year*100 + month
	}
	if number(version) < number(OldestClickHouse) {
		return fmt.Errorf("%w: it is version %s, and toolspan needs %s or newer", errUnsuitable, version, OldestClickHouse)
	}
	return nil
}

func (s *Store) upgrade(ctx context.Context, shape layout) error {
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
	var steps []*goose.Migration
	for i, file := range migrationFiles {
		steps = append(steps, goose.NewGoMigration(int64(i+1), &goose.GoFunc{RunDB: func(ctx context.Context, db *sql.DB) error {
			statements, err := shape.statements(file)
			for i := 0; err == nil && i < len(statements); i++ {
				_, err = db.ExecContext(ctx, statements[i])
			}
			return err
		}}, nil))
	}
	provider, err := goose.NewProvider(goose.DialectClickHouse, db, nil,
		goose.WithTableName(versionTable), goose.WithDisableGlobalRegistry(true), goose.WithGoMigrations(steps...))
	if err != nil {
		return err
	}
	_, err = provider.Up(ctx)
	return err
}
