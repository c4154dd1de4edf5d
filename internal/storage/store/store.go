// Package store keeps spans and log records in ClickHouse, embedded or external alike.
// Its tables are private. The views in migrations/ are the public schema.
package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/toolspan/toolspan/internal/storage/engine"
)

// Target says how to reach a database.
type Target struct {
	options clickhouse.Options
	// cluster names the cluster to spread the tables over, if any.
	cluster string
}

// External returns the server that a DSN names. The database is "toolspan" unless the DSN has one.
func External(dsn string) (Target, error) {
	options, err := clickhouse.ParseDSN(dsn)
	// The parser's own errors can quote the password.
	if err != nil || !strings.Contains(dsn, "://") {
		return Target{}, errors.New("the ClickHouse address must look like clickhouse://USER:PASSWORD@HOST:9000/DATABASE, with special characters percent-encoded")
	}
	options.Auth.Database = cmp.Or(options.Auth.Database, engine.Database)
	if host, _, _ := net.SplitHostPort(options.Addr[0]); options.Compression == nil && !net.ParseIP(host).IsLoopback() {
		options.Compression = &clickhouse.Compression{Method: clickhouse.CompressionLZ4}
	}
	// The driver would send it to the server as a setting.
	cluster := ""
	if _, found := options.Settings["cluster"]; found {
		parsed, _ := url.Parse(dsn) // the driver has parsed it
		cluster = parsed.Query().Get("cluster")
		delete(options.Settings, "cluster")
		if options.Protocol != clickhouse.Native {
			return Target{}, errors.New("a cluster needs the native protocol, as in clickhouse://HOST:9000")
		}
	}
	return Target{*options, cluster}, nil
}

// Embedded returns a running engine, as one of its logins.
func Embedded(running *engine.Engine, user string) Target {
	password, database := running.Access().Password(user), engine.Database
	if user == engine.Viewer {
		database += viewerSuffix
	}
	return Target{options: clickhouse.Options{
		Addr: []string{running.Addr()},
		Auth: clickhouse.Auth{Database: database, Username: user, Password: password},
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
	// OnTooManyNames, if set before the first write, learns how many calls had a name beyond the limit.
	OnTooManyNames func(calls int64)

	target Target
	conn   driver.Conn

	migrated bool // guarded by migrating
	policy   atomic.Pointer[policy]
	names    nameLimit
	// learned holds the aliases that need no more work.
	learned sync.Map
	// unrolled is set by a write, until the rollups have caught up.
	unrolled atomic.Bool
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
	return errors.Is(err, ErrNewerSchema) || errors.Is(err, errUnsuitable) || hasCode(err, codeBadLogin, codeAccessDenied)
}

// tuned returns ctx with the settings that the store's own statements need.
func (s *Store) tuned(ctx context.Context) context.Context {
	settings := clickhouse.Settings{
		"async_insert":                               0,         // rows come in batches already, and are read back at once
		"max_partitions_per_insert_block":            0,         // a batch of history can span years
		"deduplicate_insert":                         "disable", // versions do that, and matching may write an equal block twice
		"select_sequential_consistency":              1,         // in ClickHouse Cloud, the next query may reach another replica
		"optimize_on_insert":                         0,         // a batch seldom repeats itself, and FINAL covers that
		"exclude_materialize_skip_indexes_on_insert": "by_word",
		"mutations_sync":                             1,
		"max_query_size":                             16 << 20,
	}
	if s.target.cluster != "" {
		maps.Copy(settings, clickhouse.Settings{
			"distributed_foreground_insert":      1, // the spool lets go when the insert returns
			"skip_unavailable_shards":            0,
			"parallel_distributed_insert_select": 0, // a changed row may belong on another shard than its source
			// Writes and reads go to the same replica, so that matching sees what was just written.
			"load_balancing": "in_order", "prefer_localhost_replica": 0,
		})
	}
	return clickhouse.Context(ctx, clickhouse.WithSettings(settings))
}

func (s *Store) exec(ctx context.Context, statement string) error {
	return s.conn.Exec(s.tuned(ctx), statement)
}

func (s *Store) scan(ctx context.Context, query string, into ...any) error {
	return s.conn.QueryRow(s.tuned(ctx), query).Scan(into...)
}
