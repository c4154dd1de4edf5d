package storetest

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/toolspan/toolspan/internal/base/datadir"
	"github.com/toolspan/toolspan/internal/base/testkit"
	"github.com/toolspan/toolspan/internal/storage/engine"
)

// Cluster is real ClickHouse servers that know each other as the shards of the cluster "pair".
type Cluster struct {
	// Password is that of every login.
	Password string
	tb       testing.TB
	dirs     []string
	shards   []*engine.Engine
}

// NewCluster starts a shard on each of two ports.
func NewCluster(tb testing.TB, ports [2]int) *Cluster {
	return newCluster(tb, ports, "<shard>%s</shard><shard>%s</shard>")
}

// NewReplicas is NewCluster for the two replicas of one shard. They cannot replicate, so no store can be created on them.
func NewReplicas(tb testing.TB, ports [2]int) *Cluster {
	return newCluster(tb, ports, "<shard><internal_replication>true</internal_replication>%s%s</shard>")
}

// newCluster takes a layout with a place for each server.
func newCluster(tb testing.TB, ports [2]int, layout string) *Cluster {
	c := &Cluster{tb: tb, shards: make([]*engine.Engine, len(ports))}
	password := testkit.Random(1, 20, testkit.Alnum)
	c.Password = password
	var servers []any
	for _, port := range ports {
		servers = append(servers, fmt.Sprintf("<replica><host>127.0.0.1</host><port>%d</port><user>writer</user><password>%s</password></replica>", port, password))
	}
	for i, port := range ports {
		dir := tb.TempDir()
		access := engine.Access{Port: port, WriterPassword: password, ReaderPassword: password, ViewerPassword: password}
		require.NoError(tb, datadir.SaveJSON(filepath.Join(dir, "access.json"), access))
		require.NoError(tb, os.Mkdir(filepath.Join(dir, "conf.d"), 0o700))
		config := "<clickhouse><remote_servers><pair>" + fmt.Sprintf(layout, servers...) + "</pair></remote_servers></clickhouse>"
		require.NoError(tb, os.WriteFile(filepath.Join(dir, "conf.d", "cluster.xml"), []byte(config), 0o600))
		c.dirs = append(c.dirs, dir)
		c.Start(i)
		tb.Cleanup(func() { c.Stop(i) })
	}
	return c
}

// Start starts a shard that is down.
func (c *Cluster) Start(shard int) {
	var err error
	c.shards[shard], err = engine.Start(c.tb.Context(), engine.Options{Dir: c.dirs[shard], Progress: io.Discard, Logger: zap.NewNop()})
	require.NoError(c.tb, err)
}

// Stop takes a shard down.
func (c *Cluster) Stop(shard int) {
	if c.shards[shard] != nil {
		c.shards[shard].Close()
		c.shards[shard] = nil
	}
}

// DSN returns the cluster's address by way of one shard.
func (c *Cluster) DSN(shard int, database string) string {
	return DSN(c.shards[shard], database) + "?cluster=pair"
}
