package connection

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"maps"
	"net"
	"net/url"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/toolspan/toolspan/internal/storage/embedded"
)

// Target says how to reach a database.
type Target struct {
	options clickhouse.Options
	// cluster names the cluster to spread the tables over, if any.
	cluster string
	// isReplica is set for one node of a cluster, if its shard has several.
	isReplica bool
}

// errBadDSN stands in for the parser's own errors, which can quote the password.
var errBadDSN = errors.New("the ClickHouse address must look like clickhouse://USER:PASSWORD@HOST:9000/DATABASE, " +
	"with special characters percent-encoded")

// External returns the server that a DSN names. The database is "toolspan" unless the DSN has one.
func External(dsn string) (Target, error) {
	options, err := clickhouse.ParseDSN(dsn)
	if err != nil || !strings.Contains(dsn, "://") {
		return Target{}, errBadDSN
	}
	options.Auth.Database = cmp.Or(options.Auth.Database, embedded.Database)
	host, _, _ := net.SplitHostPort(options.Addr[0])
	if options.Compression == nil && !net.ParseIP(host).IsLoopback() {
		options.Compression = &clickhouse.Compression{Method: clickhouse.CompressionLZ4}
	}
	if _, clustered := options.Settings["cluster"]; !clustered {
		return Target{options: *options}, nil
	}

	if options.Protocol != clickhouse.Native {
		return Target{}, errors.New("a cluster needs the native protocol, as in clickhouse://HOST:9000")
	}
	// The driver has put the name in lower case, and would send it to the server as a setting.
	delete(options.Settings, "cluster")
	parsed, err := url.Parse(dsn)
	if err != nil {
		return Target{}, errBadDSN
	}
	return Target{options: *options, cluster: parsed.Query().Get("cluster")}, nil
}

// Embedded returns a running engine, as one of its logins.
func Embedded(engine embedded.Dialler, login string) Target {
	database := embedded.Database
	if login == embedded.Viewer {
		database += embedded.ViewerSuffix
	}
	return Target{options: clickhouse.Options{
		Addr: []string{engine.Addr()},
		Auth: clickhouse.Auth{Database: database, Username: login, Password: engine.Password(login)},
		// The address is asked for each time, since a restart can change the port.
		DialContext: func(ctx context.Context, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "tcp", engine.Addr())
		},
	}}
}

// String returns the target's address, without its login.
func (t Target) String() string { return strings.Join(t.options.Addr, ",") }

// Database returns the name of the target's database.
func (t Target) Database() string { return t.options.Auth.Database }

// Cluster returns the name of the cluster that holds the tables, or nothing for a server that stands alone.
func (t Target) Cluster() string { return t.cluster }

// WithDatabase returns another database on the same server. An empty name is the login's default one.
func (t Target) WithDatabase(name string) Target {
	t.options.Auth.Database = name
	return t
}

// OpenSQL returns the target for a library that needs database/sql. Its inserts are stored by the time they return,
// and are those of a migration, which a removal on a full disk may have to wait for.
func (t Target) OpenSQL() *sql.DB {
	options := t.options
	options.Settings = clickhouse.Settings{"async_insert": 0, insertFloor: 0}
	maps.Copy(options.Settings, t.options.Settings)
	return clickhouse.OpenDB(&options)
}
