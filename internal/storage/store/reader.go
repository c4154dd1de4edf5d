package store

import (
	"context"
	"crypto/sha256"
	"fmt"

	"github.com/ClickHouse/clickhouse-go/v2"
)

// Login is how another program reaches a store.
type Login struct {
	Address, Database, User, Password string
	HTTP, TLS                         bool
}

// Login returns the store's own.
func (s *Store) Login() Login {
	o := s.target.options
	return Login{o.Addr[0], o.Auth.Database, o.Auth.Username, o.Auth.Password, o.Protocol == clickhouse.HTTP, o.TLS != nil}
}

// CreateReader makes a login that can only read the store. Its name follows from its password,
// so that a second one leaves the first valid. If it fails, the error holds the statements for an administrator to run.
func (s *Store) CreateReader(ctx context.Context, password string) (Login, error) {
	login, hash := s.Login(), sha256.Sum256([]byte(password))
	login.User, login.Password = fmt.Sprintf("toolspan_reader_%.3x", sha256.Sum256(hash[:])), password
	// Grafana's driver sends the changeable settings with its queries.
	create := fmt.Sprintf("CREATE USER IF NOT EXISTS %s IDENTIFIED WITH sha256_hash BY '%x' SETTINGS readonly = 1, "+
		"max_execution_time CHANGEABLE_IN_READONLY, additional_table_filters CHANGEABLE_IN_READONLY, limit CHANGEABLE_IN_READONLY", login.User, hash)
	grant := fmt.Sprintf("GRANT SELECT ON %s.* TO %s", identifier(login.Database), login.User)
	err := s.onEachNode(ctx, func(node *Store, _ func(string) string) error {
		if err := node.conn.Exec(ctx, create); err != nil {
			return err
		}
		return node.conn.Exec(ctx, grant)
	})
	if err != nil {
		err = fmt.Errorf("%w\nHave an administrator run this on each server:\n%s;\n%s;", err, create, grant)
	}
	return login, err
}
