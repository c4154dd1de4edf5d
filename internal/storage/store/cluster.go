package store

import (
	"context"
	"errors"
	"fmt"
	"net"
	"path"
	"slices"
	"strconv"
	"strings"
	"text/template"
)

// layout is how one node keeps the tables. The zero value is a server that stands alone.
type layout struct {
	cluster, database string
	shard             uint32
	// replica is this node's name, if its shard has several.
	replica string
}

func (l layout) local(table string) string {
	if l.cluster == "" {
		return table
	}
	return table + "_local"
}

// statements returns a migration's SQL for the node.
func (l layout) statements(file string) ([]string, error) {
	var table string
	parsed, err := template.New(path.Base(file)).Funcs(template.FuncMap{
		"bucket": bucket, "middle": middle,
		"table": func(name string) string {
			table = name
			return "CREATE TABLE IF NOT EXISTS " + l.local(name)
		},
		"engine": func(family string, args ...string) string {
			if l.replica != "" {
				family = "Replicated" + family
				args = slices.Insert(args, 0, Quote(fmt.Sprintf("/toolspan/%s/%s/%d/%s", l.cluster, l.database, l.shard, table)), Quote(l.replica))
			}
			return fmt.Sprintf("ENGINE = %sMergeTree(%s)", family, strings.Join(args, ", "))
		},
		"spread": func(key string) string {
			if l.cluster == "" {
				return ""
			}
			return fmt.Sprintf("CREATE TABLE IF NOT EXISTS %s AS %s ENGINE = Distributed(%s, %s, %[2]s, %[5]s)", table, l.local(table), Quote(l.cluster), Quote(l.database), key)
		},
	}).ParseFS(migrations, file)
	var text strings.Builder
	if err == nil {
		err = parsed.Execute(&text, nil)
	}
	return slices.DeleteFunc(strings.Split(text.String(), ";\n"), func(statement string) bool { return strings.TrimSpace(statement) == "" }), err
}

type node struct {
	layout
	address string
	// contacted is the node that the DSN reached.
	contacted bool
}

// nodes returns the cluster's servers, with the contacted one last. Each is given its statements
// directly, so nothing needs ON CLUSTER, and a cluster without replicas needs no Keeper.
func (s *Store) nodes(ctx context.Context) (all []node, err error) {
	rows, err := s.conn.Query(ctx, `SELECT shard_num, host_name, port, is_local, count() OVER (PARTITION BY shard_num) > 1, internal_replication
		FROM system.clusters WHERE cluster = `+Quote(s.target.cluster)+" ORDER BY is_local, shard_num, replica_num")
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		n := node{layout: layout{cluster: s.target.cluster, database: s.target.options.Auth.Database}}
		var host string
		var port uint16
		var contacted, replicated, internal uint8
		if err := rows.Scan(&n.shard, &host, &port, &contacted, &replicated, &internal); err != nil {
			return nil, err
		}
		if n.address, n.contacted = net.JoinHostPort(host, strconv.Itoa(int(port))), contacted == 1; replicated == 1 {
			n.replica = n.address
		}
		if replicated == 1 && internal == 0 {
			return nil, fmt.Errorf("%w: each shard with replicas needs internal_replication set to true", errUnsuitable)
		}
		all = append(all, n)
	}
	if len(all) == 0 && rows.Err() == nil {
		return nil, fmt.Errorf("%w: system.clusters has no cluster named %q", errUnsuitable, s.target.cluster)
	}
	return all, rows.Err()
}

func (s *Store) onNode(n node, work func(*Store) error) error {
	target := Target{options: s.target.options}
	if !n.contacted || len(target.options.Addr) > 1 {
		target.options.Addr = []string{n.address}
	}
	opened, err := Open(target)
	if err != nil {
		return err
	}
	defer opened.Close()
	if err := work(opened); err != nil {
		return fmt.Errorf("on %s: %w", n.address, err)
	}
	return nil
}

// onEachNode runs work on every server that holds data, with the names that its own tables have.
func (s *Store) onEachNode(ctx context.Context, work func(node *Store, local func(string) string) error) error {
	if s.target.cluster == "" {
		return work(s, layout{}.local)
	}
	nodes, err := s.nodes(ctx)
	for _, n := range nodes {
		err = errors.Join(err, s.onNode(n, func(opened *Store) error { return work(opened, n.local) }))
	}
	return err
}

// migrateCluster upgrades every node. Once the contacted one, which is last, is up to date, another may be down.
func (s *Store) migrateCluster(ctx context.Context, contactedVersion int64) error {
	nodes, err := s.nodes(ctx)
	if err != nil {
		return err
	}
	if contactedVersion > 0 && hasCode(s.conn.Exec(ctx, "DESCRIBE spans_local"), codeUnknownTable) {
		return fmt.Errorf("%w: its database was created without a cluster; name another database", errUnsuitable)
	}
	for _, n := range nodes {
		err := s.onNode(n, func(opened *Store) error {
			if version, err := opened.schemaVersion(ctx); err != nil || version == int64(len(migrationFiles)) {
				return err
			}
			return opened.upgrade(ctx, n.layout)
		})
		var down *net.OpError
		if err != nil && (contactedVersion < int64(len(migrationFiles)) || !errors.As(err, &down)) {
			return err
		}
	}
	return nil
}
