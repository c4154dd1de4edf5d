package connection

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/toolspan/toolspan/internal/storage/literal"
)

// Node is one server that holds data. The zero value is a server that stands alone.
type Node struct {
	Cluster, Database string
	Shard             uint32
	// Replica is this node's name, if its shard has several.
	Replica string

	address string
	// contacted is set for the node that the DSN reached.
	contacted bool
}

// Local returns the name of the node's own part of a table.
func (n Node) Local(table string) string {
	if n.Cluster == "" {
		return table
	}
	return table + "_local"
}

// Nodes returns the cluster's servers, with the contacted one last. Each is given its statements
// directly, so nothing needs ON CLUSTER, and a cluster without replicas needs no Keeper.
func (db *DB) Nodes(ctx context.Context) ([]Node, error) {
	result, err := db.conn.Query(ctx, `
		SELECT shard_num, host_name, port, is_local, count() OVER (PARTITION BY shard_num) > 1, internal_replication
		FROM system.clusters WHERE cluster = `+literal.String(db.target.cluster)+" ORDER BY is_local, shard_num, replica_num")
	if err != nil {
		return nil, err
	}
	defer result.Close()
	var nodes []Node
	for result.Next() {
		node, err := db.scanNode(result)
		if err != nil {
			return nil, err
		}
		nodes = append(nodes, node)
	}
	if err := result.Err(); err != nil {
		return nil, err
	}
	if len(nodes) == 0 {
		return nil, fmt.Errorf("%w: system.clusters has no cluster named %q", ErrUnsuitable, db.target.cluster)
	}
	return nodes, nil
}

func (db *DB) scanNode(result driver.Rows) (Node, error) {
	node := Node{Cluster: db.target.cluster, Database: db.target.Database()}
	var host string
	var port uint16
	var contacted, hasReplicas, replicatesItself uint8
	if err := result.Scan(&node.Shard, &host, &port, &contacted, &hasReplicas, &replicatesItself); err != nil {
		return Node{}, err
	}
	if hasReplicas == 1 && replicatesItself == 0 {
		return Node{}, fmt.Errorf("%w: each shard with replicas needs internal_replication set to true", ErrUnsuitable)
	}
	node.address = net.JoinHostPort(host, strconv.Itoa(int(port)))
	node.contacted = contacted == 1
	if hasReplicas == 1 {
		node.Replica = node.address
	}
	return node, nil
}

// OnNode runs work with a connection to one of the Nodes alone.
func (db *DB) OnNode(node Node, work func(*DB) error) error {
	target := Target{options: db.target.options, isReplica: node.Replica != ""}
	// The cluster's own name for a node may not resolve here, so the DSN's address is kept where it can only be that node.
	if !node.contacted || len(target.options.Addr) > 1 {
		target.options.Addr = []string{node.address}
	}
	alone, err := Open(target)
	if err != nil {
		return err
	}
	defer alone.Close()
	alone.mend = db.mend
	if err := work(alone); err != nil {
		return fmt.Errorf("on %s: %w", node.address, err)
	}
	return nil
}

// OnEachNode runs work on every server that holds data. A failure on one does not keep it from the others.
func (db *DB) OnEachNode(ctx context.Context, work func(*DB, Node) error) error {
	if db.target.cluster == "" {
		return work(db, Node{})
	}
	nodes, err := db.Nodes(ctx)
	if err != nil {
		return err
	}
	failures := make([]error, len(nodes))
	for i, node := range nodes {
		failures[i] = db.OnNode(node, func(alone *DB) error { return work(alone, node) })
	}
	return errors.Join(failures...)
}
