package connection

import (
	"context"
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/toolspan/toolspan/internal/storage/embedded"
	"github.com/toolspan/toolspan/internal/storage/literal"
)

// Login is how another program reaches a store.
type Login struct {
	Address, Database, User, Password string
	HTTP, TLS                         bool
	// SkipVerify accepts any certificate. Path is that of the HTTP interface, if it is behind a proxy.
	SkipVerify bool
	Path       string
	// DialTimeout and ReadTimeout are zero unless the DSN has them.
	DialTimeout, ReadTimeout time.Duration
	// Special names the DSN's options for reaching the server that are none of the above.
	Special []string
}

// Login returns the DB's own.
func (db *DB) Login() Login {
	options := db.target.options
	login := Login{
		Address:     options.Addr[0],
		Database:    options.Auth.Database,
		User:        options.Auth.Username,
		Password:    options.Auth.Password,
		HTTP:        options.Protocol == clickhouse.HTTP,
		TLS:         options.TLS != nil,
		SkipVerify:  options.TLS != nil && options.TLS.InsecureSkipVerify,
		Path:        options.HttpUrlPath,
		DialTimeout: options.DialTimeout,
		ReadTimeout: options.ReadTimeout,
	}
	if len(options.Addr) > 1 {
		login.Special = append(login.Special, "its further hosts")
	}
	if options.TLS != nil && options.TLS.ServerName != "" {
		login.Special = append(login.Special, "tls_server_name")
	}
	if options.HTTPProxyURL != nil {
		login.Special = append(login.Special, "http_proxy")
	}
	return login
}

// readerSettings leaves changeable those that Grafana's driver sends with its queries.
const readerSettings = "readonly = 1, max_execution_time CHANGEABLE_IN_READONLY, " +
	"additional_table_filters CHANGEABLE_IN_READONLY, limit CHANGEABLE_IN_READONLY"

// CreateReader makes a login that can only read the store. Its name follows from its password, so that a second one
// leaves the first valid. If it fails, it still returns the login, and the error holds the statements for an administrator to run.
func (db *DB) CreateReader(ctx context.Context, password string) (Login, error) {
	hash := sha256.Sum256([]byte(password))
	login := db.Login()
	login.User = fmt.Sprintf("toolspan_reader_%.3x", sha256.Sum256(hash[:]))
	login.Password = password

	known, err := db.readLimits(ctx)
	if err != nil {
		return login, err
	}
	bounds := fmt.Sprintf("max_memory_usage_for_user = %d, min_free_disk_space_for_temporary_data = %d", known.share, embedded.SpillFloor)
	create := fmt.Sprintf("CREATE USER IF NOT EXISTS %s IDENTIFIED WITH sha256_hash BY '%x' SETTINGS %s, %s", login.User, hash, readerSettings, bounds)
	grant := fmt.Sprintf("GRANT SELECT ON %s.* TO %s", literal.Identifier(login.Database), login.User)
	err = db.OnEachNode(ctx, func(alone *DB, _ Node) error {
		if err := alone.conn.Exec(ctx, create); err != nil {
			return err
		}
		if err := alone.conn.Exec(ctx, grant); err != nil {
			return err
		}
		// The login may be an older one, or the server's memory may have changed.
		if err := alone.conn.Exec(ctx, "ALTER USER "+login.User+" MODIFY SETTINGS "+bounds); !HasCode(err, CodeAccessDenied) {
			return err
		}
		return nil
	})
	if err != nil {
		return login, fmt.Errorf("%w\nHave an administrator run this on each server:\n%s;\n%s;", err, create, grant)
	}
	return login, nil
}
