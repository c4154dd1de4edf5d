package connection_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolspan/toolspan/internal/base/testkit"
	"github.com/toolspan/toolspan/internal/storage/connection"
	"github.com/toolspan/toolspan/internal/storage/storetest"
	"github.com/toolspan/toolspan/internal/storage/table"
)

// The engine cannot replicate, so these tests see what each replica is told, and not what it makes of that.
func TestReplicas(t *testing.T) {
	t.Parallel()
	cluster := storetest.NewReplicas(t, [2]int{testkit.FreePort(), testkit.FreePort()})
	db := storetest.Connect(t, cluster.DSN(0, "default"))
	onEach := func(statement string) {
		require.NoError(t, db.OnEachNode(t.Context(), func(alone *connection.DB, _ connection.Node) error { return alone.Exec(t.Context(), statement) }))
	}
	onEach("CREATE TABLE sent_local (id UInt64) ENGINE = MergeTree ORDER BY id")
	onEach("CREATE TABLE spread AS sent_local ENGINE = Distributed(pair, default, sent_local, id)")

	t.Run("an insert reaches a replica with the settings that sequential consistency needs", func(t *testing.T) {
		const settings = `toString((getSetting('insert_quorum'), getSetting('insert_quorum_parallel'),
			getSetting('select_sequential_consistency'), getSetting('async_insert'), getSetting('mutations_sync')))`
		const want = "('auto',false,1,false,2)"
		onEach("CREATE MATERIALIZED VIEW seen ENGINE = Memory AS SELECT id, " + settings + " AS settings FROM sent_local")
		require.NoError(t, db.Exec(t.Context(), "INSERT INTO spread SELECT 1"))
		assert.Equal(t, []string{want}, storetest.Rows(t, db, "SELECT settings FROM seen"))
		onEach(fmt.Sprintf("SELECT throwIf(%s != $$%s$$)", settings, want))
	})

	t.Run("each replica is asked to catch up, unless it is down", func(t *testing.T) {
		err := db.SyncReplicas(t.Context(), "sent")
		require.ErrorContains(t, err, "sent_local")
		require.ErrorContains(t, err, "is not replicated")
		cluster.Stop(1)
		nodes, nodesErr := db.Nodes(t.Context())
		require.NoError(t, nodesErr)
		require.Len(t, nodes, 2)
		err = db.SyncReplicas(t.Context(), "sent")
		assert.ErrorContains(t, err, nodes[1].Replica)
		assert.False(t, connection.IsUnreachable(err))
	})
}

func TestAStatementThatMeetsAQuorumOrALagIsSentAgain(t *testing.T) {
	t.Parallel()
	db := storetest.Connect(t, storetest.DSN(storetest.Engine(t), "default")+"?allow_custom_error_code_in_throwif=1")
	require.NoError(t, db.Exec(t.Context(), "CREATE TABLE kept (id UInt64) ENGINE = Memory"))
	failTwice := func(code int) string {
		return fmt.Sprintf("throwIf((SELECT sum(value) FROM system.errors WHERE code = %d) < 2, 'not yet', toInt32(%[1]d)) = 0", code)
	}
	ctx, err := table.AttachIDs(t.Context(), []uint64{3, 4})
	require.NoError(t, err)
	require.NoError(t, db.Exec(ctx, "INSERT INTO kept SELECT id FROM ids WHERE "+failTwice(connection.CodeQuorumPending)))
	var sum uint64
	require.NoError(t, db.Scan(t.Context(), "SELECT sum(id) FROM kept WHERE "+failTwice(connection.CodeReplicaLags), &sum))
	assert.Equal(t, uint64(7), sum)

	const tooFewLiveReplicas = 285
	assert.True(t, connection.HasCode(db.Exec(t.Context(), "SELECT "+failTwice(tooFewLiveReplicas)), tooFewLiveReplicas))
}
