package connection_test

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolspan/toolspan/internal/storage/connection"
	"github.com/toolspan/toolspan/internal/storage/embedded"
	"github.com/toolspan/toolspan/internal/storage/storetest"
)

// written is a Querier for statements that a person has written.
type written struct {
	*connection.DB
	most connection.Most
}

func (w written) Query(ctx context.Context, into connection.Table, query string) error {
	return w.QueryWritten(ctx, into, query, w.most)
}

type discard struct{}

func (discard) Columns([]string) error { return nil }
func (discard) Row([]any) error        { return nil }

func TestTuplesAreReadAtAnyDepth(t *testing.T) {
	t.Parallel()
	db := written{DB: storetest.Connect(t, storetest.DSN(storetest.Engine(t), "default"))}
	for query, want := range map[string]string{
		"SELECT (1, 'a')":                    `[1,"a"]`,
		"SELECT 7, ((1, 2), [(3, '`')]);\n":  "7|[[1,2],[[3,\"`\"]]]",
		"SELECT [((1, NULL), 2)] -- comment": `[[[1,null],2]]`,
		"SELECT CAST(((18446744073709551615, 2), 3), 'Tuple(a Tuple(UInt64, UInt8), b UInt8)') AS t": `{"a":[18446744073709551615,2],"b":3}`,
	} {
		assert.Equal(t, []string{want}, storetest.Rows(t, db, query), query)
	}
}

func TestQueriesOnAServerHaveAShareOfItsMemory(t *testing.T) {
	t.Parallel()
	running := storetest.EngineWith(t, map[string]string{
		"conf.d/small.xml": "<clickhouse><max_server_memory_usage>600000000</max_server_memory_usage></clickhouse>",
	})
	dsn := storetest.DSN(running, "default")
	db := written{DB: storetest.Connect(t, dsn)}

	const limit = "SELECT getSetting('max_memory_usage')"
	assert.Equal(t, []string{"100000000"}, storetest.Rows(t, db, limit))
	assert.Equal(t, []string{"123456789"}, storetest.Rows(t, storetest.Connect(t, dsn+"?max_memory_usage=123456789"), limit))
	assert.ErrorContains(t, db.Query(t.Context(), discard{}, "SELECT groupArray(number) FROM numbers(1e10)"), "Query memory limit")

	db.most = connection.Most{Rows: 2, Bytes: 1 << 20}
	assert.Equal(t, []string{"0", "1"}, storetest.Rows(t, db, "SELECT number FROM numbers(1e10)"))
	assert.ErrorContains(t, db.Query(t.Context(), discard{}, "SELECT repeat(toString(number), 1000000) FROM numbers(2)"), "Limit for result")

	// Each has a connection of its own, as separate commands do.
	var all sync.WaitGroup
	for range 7 {
		own := written{DB: storetest.Connect(t, dsn)}
		all.Go(func() {
			const others = "SELECT count() <= 3, max(sleep(0.2)) FROM system.processes WHERE query LIKE '%sleep(0.2)%'"
			assert.Equal(t, []string{"1|0"}, storetest.Rows(t, own, others))
		})
	}
	all.Wait()
}

func TestALoginThatMayChangeNothingCanQueryWithADeadline(t *testing.T) {
	t.Parallel()
	var users, profiles string
	for level := 1; level <= 2; level++ {
		profiles += fmt.Sprintf("<level%d><readonly>%[1]d</readonly></level%[1]d>", level)
		users += fmt.Sprintf("<level%d><password>word</password><profile>level%[1]d</profile></level%[1]d>", level)
	}
	running := storetest.EngineWith(t, map[string]string{
		"users.d/strict.xml": "<clickhouse><profiles>" + profiles + "</profiles><users>" + users + "</users></clickhouse>",
	})
	for _, login := range []string{"level1:word", "level2:word", embedded.Writer + ":" + running.Password(embedded.Writer)} {
		db := written{DB: storetest.Connect(t, "clickhouse://"+login+"@"+running.Addr()+"/default"), most: connection.Most{Rows: 5, Bytes: 1 << 20}}
		ctx, cancel := context.WithTimeout(t.Context(), 1200*time.Millisecond)
		require.NoError(t, db.Query(ctx, discard{}, "SELECT 1"))
		require.ErrorContains(t, db.Query(ctx, discard{}, "CREATE TABLE t (n UInt8) ENGINE = Memory"), "readonly")
		require.Error(t, db.Query(ctx, discard{}, "SELECT sum(sleepEachRow(0.01)) FROM numbers(1e6) GROUP BY number % 2"))
		cancel()
	}
}
