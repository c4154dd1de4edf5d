// Package store keeps spans and log records in ClickHouse, embedded or external alike.
// Its tables are private. The views in migrations/ are the public schema.
package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/toolspan/toolspan/internal/engine"
)

// Target says how to reach a database.
type Target struct {
	options clickhouse.Options
}

// External returns the server that a DSN names. The database is "toolspan" unless the DSN has one.
func External(dsn string) (Target, error) {
	options, err := clickhouse.ParseDSN(dsn)
	// The parser's own errors can quote the password.
	if err != nil || !strings.Contains(dsn, "://") {
		return Target{}, errors.New("the ClickHouse address must look like clickhouse://USER:PASSWORD@HOST:9000/DATABASE, with special characters percent-encoded")
	}
	options.Auth.Database = cmp.Or(options.Auth.Database, engine.Database)
	if options.Compression == nil {
		options.Compression = &clickhouse.Compression{Method: clickhouse.CompressionLZ4}
	}
	return Target{*options}, nil
}

// Embedded returns a running engine, as engine.Writer or engine.Reader.
func Embedded(running *engine.Engine, user string) Target {
	password := running.Access().ReaderPassword
	if user == engine.Writer {
		password = running.Access().WriterPassword
	}
	return Target{clickhouse.Options{
		Addr: []string{running.Addr()},
		Auth: clickhouse.Auth{Database: engine.Database, Username: user, Password: password},
		// The port can change when the engine is restarted.
		DialContext: func(ctx context.Context, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "tcp", running.Addr())
		},
	}}
}

// String returns the target's address, without its login.
func (t Target) String() string { return strings.Join(t.options.Addr, ",") }

// Store is a connection to toolspan's database. It is safe for concurrent use.
type Store struct {
	target Target
	conn   driver.Conn

	migrated bool // guarded by migrating
}

// Open prepares connections to a target. It does not connect yet, so the server may be down.
func Open(target Target) (*Store, error) {
	options := target.options
	options.DialTimeout = cmp.Or(options.DialTimeout, 10*time.Second)
	conn, err := clickhouse.Open(&options)
	if err != nil {
		return nil, fmt.Errorf("preparing to connect to ClickHouse at %s: %w", target, err)
	}
	return &Store{target: target, conn: conn}, nil
}

// Close ends the connections.
func (s *Store) Close() error { return s.conn.Close() }

// ClickHouse's error codes.
const (
	codeUnknownTable    = 60
	codeUnknownDatabase = 81
	codeAccessDenied    = 497
	codeBadLogin        = 516
)

func hasCode(err error, codes ...int32) bool {
	var exception *clickhouse.Exception
	return errors.As(err, &exception) && slices.Contains(codes, exception.Code)
}

// Refused reports whether waiting will not mend an error from Migrate: the login or the schema is wrong.
func Refused(err error) bool {
	return errors.Is(err, ErrNewerSchema) || hasCode(err, codeBadLogin, codeAccessDenied)
}

// writing returns ctx with the settings that every insert needs.
func writing(ctx context.Context, options ...clickhouse.QueryOption) context.Context {
	return clickhouse.Context(ctx, append(options, clickhouse.WithSettings(clickhouse.Settings{
		"async_insert":                    0, // rows come in batches already, and are read back at once
		"max_partitions_per_insert_block": 0, // a batch of history can span years
		"insert_deduplicate":              0, // versions do that, and matching may write an equal block twice
	}))...)
}
