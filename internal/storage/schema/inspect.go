package schema

import (
	"context"
	"errors"
	"fmt"

	"github.com/toolspan/toolspan/internal/storage/connection"
	"github.com/toolspan/toolspan/internal/storage/literal"
)

// OldestClickHouse is the first release with all that the schema uses.
const OldestClickHouse = "26.3"

// state is how far one server's database has been brought.
type state struct {
	// version is that of the last migration that has run, or 0.
	version int64
	views   stamp
}

func (s state) upToDate() bool { return s.version == latestVersion && s.views.isCurrent() }

// inspect creates the database if it is missing, and refuses a server or a schema that this release cannot use.
func inspect(ctx context.Context, db *connection.DB) (state, error) {
	version, err := readVersion(ctx, db)
	if err != nil {
		return state{}, fmt.Errorf("connecting to ClickHouse at %s: %w", db.Target(), err)
	}
	views, err := readStamp(ctx, db)
	if err != nil {
		return state{}, fmt.Errorf("reading the version of the views at %s: %w", db.Target(), err)
	}
	if err := CheckVersion(max(version, views.version)); err != nil {
		return state{}, err
	}
	return state{version: version, views: views}, nil
}

func readVersion(ctx context.Context, db *connection.DB) (int64, error) {
	var version int64
	readErr := db.Plain().QueryRow(ctx, "SELECT max(version_id) FROM "+VersionTable).Scan(&version)
	if readErr == nil {
		return version, nil
	}

	// The server is asked outside the database, which may not exist.
	server, err := connection.Open(db.Target().WithDatabase(""))
	if err != nil {
		return 0, err
	}
	defer server.Close()
	serverErr := checkServer(ctx, server)
	switch {
	case errors.Is(serverErr, connection.ErrUnsuitable):
		return 0, serverErr
	case connection.HasCode(readErr, connection.CodeUnknownTable):
		return 0, nil
	case !connection.HasCode(readErr, connection.CodeUnknownDatabase):
		return 0, readErr
	case serverErr != nil:
		return 0, serverErr
	}
	return 0, server.Plain().Exec(ctx, "CREATE DATABASE IF NOT EXISTS "+literal.Identifier(db.Target().Database()))
}

func checkServer(ctx context.Context, server *connection.DB) error {
	var release string
	if err := server.Plain().QueryRow(ctx, "SELECT version()").Scan(&release); err != nil {
		return err
	}
	return CheckClickHouse(release)
}

// CheckClickHouse refuses a release older than OldestClickHouse.
func CheckClickHouse(release string) error {
	if releaseNumber(release) < releaseNumber(OldestClickHouse) {
		return fmt.Errorf("%w: it is version %s, and toolspan needs %s or newer", connection.ErrUnsuitable, release, OldestClickHouse)
	}
	return nil
}

// releaseNumber orders ClickHouse's releases, which are named by year and month. Anything else comes before them all.
func releaseNumber(release string) int {
	var year, month int
	_, _ = fmt.Sscanf(release, "%d.%d", &year, &month)
	return year*100 + month
}
