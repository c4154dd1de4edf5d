package connection

import (
	"context"
	"crypto/sha256"
	"fmt"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/toolspan/toolspan/internal/storage/literal"
)

// Login is how another program reaches a store.
type Login struct {
	Address, Database, User, Password string
	HTTP, TLS                         bool
}

// Login returns the DB's own.
func (db *DB) Login() Login {
	options := db.target.options
	return Login{
		Address:  options.Addr[0],
		Database: options.Auth.Database,
		User:     options.Auth.Username,
		Password: options.Auth.Password,
		HTTP:     options.Protocol == clickhouse.HTTP,
		TLS:      options.TLS != nil,
	}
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

	create := fmt.Sprintf("CREATE USER IF NOT EXISTS %s IDENTIFIED WITH sha256_hash BY '%x' SETTINGS %s", login.User, hash, readerSettings)
	grant := fmt.Sprintf("GRANT SELECT ON %s.* TO %s", literal.Identifier(login.Database), login.User)
	err := db.OnEachNode(ctx, func(alone *DB, _ Node) error {
		if err := alone.conn.Exec(ctx, create); err != nil {
			return err
		}
		return alone.conn.Exec(ctx, grant)
	})
	if err != nil {
		return login, fmt.Errorf("%w\nHave an administrator run this on each server:\n%s;\n%s;", err, create, grant)
	}
	return login, nil
}
