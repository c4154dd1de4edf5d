package damage_test

import (
	"context"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/toolspan/toolspan/internal/base/testkit"
	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/model/spantest"
	"github.com/toolspan/toolspan/internal/storage/connection"
	"github.com/toolspan/toolspan/internal/storage/damage"
	"github.com/toolspan/toolspan/internal/storage/embedded"
	"github.com/toolspan/toolspan/internal/storage/engine"
	"github.com/toolspan/toolspan/internal/storage/erase"
	"github.com/toolspan/toolspan/internal/storage/ingest"
	"github.com/toolspan/toolspan/internal/storage/rollup"
	"github.com/toolspan/toolspan/internal/storage/storetest"
	"github.com/toolspan/toolspan/internal/storage/tokens"
)

var (
	zeros storetest.Harm = storetest.Zeros
	flip  storetest.Harm = storetest.Flip
	cut   storetest.Harm = storetest.Cut
)

// store is one whose parts stay as they were inserted.
type store struct {
	storetest.Store
	t      *testing.T
	mender *damage.Mender
}

func open(t *testing.T, dsn string) store {
	db := storetest.Connect(t, dsn)
	s := store{Store: storetest.Store{DB: db, Writer: ingest.NewWriter(db)}, t: t, mender: damage.Attach(db)}
	require.NoError(t, s.Migrate(t.Context()))
	return s
}

func (s store) exec(statement string) {
	s.t.Helper()
	require.NoError(s.t, s.Exec(s.t.Context(), statement))
}

// keepParts turns a table's merges off, which stopping them would do for its mutations too.
func (s store) keepParts(table string) {
	s.exec("ALTER TABLE " + table + " MODIFY SETTING max_bytes_to_merge_at_max_space_in_pool = 1")
}

// write stores a user's calls, one a second from some minutes after noon on.
func (s store) write(user string, minute, calls int) {
	s.t.Helper()
	var spans []spantest.Span
	for i := range calls {
		second := minute*60 + i
		spans = append(spans, spantest.Span{
			ID: uint64(1 + second), At: spantest.Noon.Add(time.Duration(second) * time.Second), With: map[string]any{mcpspan.User: user},
		})
	}
	require.NoError(s.t, s.WriteTraces(s.t.Context(), spantest.Traces(spans...)))
}

// fill stores two parts of spans, bob's last, and rolls them up.
func (s store) fill() {
	s.keepParts("spans")
	s.write("ann", 0, 3)
	s.write("bob", 10, 20)
	require.NoError(s.t, rollup.Update(s.t.Context(), s.DB))
}

func (s store) harm(table string, harm storetest.Harm, pattern string) {
	harm.To(s.t, storetest.NewestPart(s.t, s, table), pattern)
}

func (s store) users() []string {
	return storetest.Rows(s.t, s, "SELECT user, count() FROM calls GROUP BY user ORDER BY user")
}

func (s store) losses() (told []string) {
	parts, err := damage.Unacknowledged(s.t.Context(), s.DB)
	require.NoError(s.t, err)
	for _, part := range parts {
		told = append(told, part.Loss(time.UTC))
	}
	return told
}

// assertRolledUp checks that no rollup that holds is wrong, and that all hold after the next rebuild.
func (s store) assertRolledUp(calls int) {
	s.t.Helper()
	want := fmt.Sprint(calls)
	require.Empty(s.t, storetest.Rows(s.t, s, "SELECT calls FROM _hours WHERE clean AND calls NOT IN (0, "+want+")"))
	require.NoError(s.t, rollup.Update(s.t.Context(), s.DB))
	for _, table := range []string{"calls", "_hours WHERE clean", "tool_hours FINAL", "server_hours FINAL", "caller_hours FINAL"} {
		sum := map[bool]string{true: "count()", false: "sum(calls)"}[table == "calls"]
		assert.Equal(s.t, []string{want}, storetest.Rows(s.t, s, "SELECT "+sum+" FROM "+table), table)
	}
}

const bobsLoss = "A damaged part has taken 20 spans from 2026-09-07 12:10:00 UTC to 2026-09-07 12:10:19 UTC with it."

func TestAPartThatFailsIsSetAsideByWhateverMeetsIt(t *testing.T) {
	t.Parallel()
	running := storetest.Engine(t)
	lookSince := func(s store, began time.Time) { require.NoError(s.t, s.mender.Look(s.t.Context(), began)) }
	for i, c := range []struct {
		name    string
		wide    bool
		harm    storetest.Harm
		pattern string
		meet    func(s store, dsn string)
	}{
		{name: "a query", harm: zeros, pattern: "data.bin", meet: func(s store, _ string) { s.users() }},
		{name: "a query of a wide part", wide: true, harm: flip, pattern: "user.dict.bin", meet: func(s store, _ string) { s.users() }},
		{name: "another collector's ingest", harm: flip, pattern: "data.bin", meet: func(s store, dsn string) {
			late := spantest.Span{ID: 1, At: spantest.Noon.Add(10 * time.Minute), Position: mcpspan.AtClient, With: map[string]any{mcpspan.User: "late"}}
			require.NoError(s.t, open(s.t, dsn).WriteTraces(s.t.Context(), spantest.Traces(late)))
			require.NotEmpty(s.t, s.losses())
			_, err := erase.Erase(s.t.Context(), s.DB, erase.Subject{User: "late"}, new(erase.Spools))
			require.NoError(s.t, err)
		}},
		{name: "a mutation", wide: true, harm: zeros, pattern: "trace_id.bin", meet: func(s store, _ string) {
			s.exec("ALTER TABLE spans DELETE WHERE time = '2026-09-07 12:10:01'")
		}},
		{name: "a merge", wide: true, harm: zeros, pattern: "trace_id.bin", meet: func(s store, dsn string) {
			began := time.Now()
			require.Error(s.t, storetest.Connect(s.t, dsn).Exec(s.t.Context(), "OPTIMIZE TABLE spans FINAL"))
			lookSince(s, began)
		}},
		{name: "another program's query", harm: zeros, pattern: "data.bin", meet: func(s store, dsn string) {
			began := time.Now()
			var user string
			require.Error(s.t, storetest.Connect(s.t, dsn).Scan(s.t.Context(), "SELECT max(user) FROM calls", &user))
			lookSince(s, began)
		}},
		{name: "a check, where no read fails", harm: zeros, pattern: "minmax_time.idx", meet: func(s store, _ string) {
			unread, err := s.mender.Check(s.t.Context(), 1)
			require.NoError(s.t, err)
			require.NotZero(s.t, unread)
			require.Empty(s.t, s.losses())
			lookSince(s, time.Time{})
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			dsn := storetest.DSN(running, fmt.Sprint("store", i))
			s := open(t, dsn)
			if c.wide {
				s.exec("ALTER TABLE spans MODIFY SETTING min_bytes_for_wide_part = 0")
			}
			s.fill()
			s.harm("spans", c.harm, c.pattern)
			c.meet(s, dsn)
			require.Equal(t, []string{bobsLoss}, s.losses())
			assert.Equal(t, []string{"ann|3"}, s.users())
			s.assertRolledUp(3)
			parts, _ := damage.Unacknowledged(t.Context(), s.DB)
			assert.FileExists(t, parts[0].Place+"/"+c.pattern)

			s.write("bob", 10, 20)
			s.assertRolledUp(23)
		})
	}
}

func TestPartsThatClickHouseCannotLoadAreToldOfUntilAcknowledged(t *testing.T) {
	t.Parallel()
	options := engine.Options{Dir: t.TempDir(), Progress: io.Discard, Logger: zap.NewNop()}
	first, err := engine.Start(t.Context(), options)
	require.NoError(t, err)
	s := open(t, storetest.DSN(first, embedded.Database))
	s.fill()
	// These are more than ClickHouse would start with by default.
	s.exec("INSERT INTO logs (time, id) SELECT toDateTime('2026-01-01') + number * 86400, number FROM numbers(101)")
	harmed := storetest.Rows(t, s, "SELECT path FROM system.parts WHERE table = 'logs'")
	harmed = append(harmed, storetest.NewestPart(t, s, "spans"))
	first.Close()
	for _, part := range harmed {
		cut.To(t, part, "data.bin")
	}

	s = open(t, storetest.DSN(storetest.EngineIn(t, options.Dir), embedded.Database))
	for range 2 {
		require.NoError(t, s.mender.Notice(t.Context()))
	}
	require.Len(t, s.losses(), 102)
	assert.Equal(t, bobsLoss, s.losses()[0])
	assert.Contains(t, s.losses()[1], "one of the events from 2026-01-01")
	s.assertRolledUp(3)

	count, err := damage.Acknowledge(t.Context(), s.DB)
	require.NoError(t, err)
	assert.Equal(t, 102, count)
	require.NoError(t, s.mender.Notice(t.Context()))
	assert.Empty(t, s.losses())
	assert.Equal(t, []string{"102"}, storetest.Rows(t, s, "SELECT count() FROM system.detached_parts"))
}

func TestAPartThatCannotBeLoadedNeedsNoneOfItsSmallFiles(t *testing.T) {
	t.Parallel()
	options := engine.Options{Dir: t.TempDir(), Progress: io.Discard, Logger: zap.NewNop()}
	first, err := engine.Start(t.Context(), options)
	require.NoError(t, err)
	s := open(t, storetest.DSN(first, embedded.Database))
	s.fill()
	_, err = tokens.Create(t.Context(), s.DB, "ann", true, 0)
	require.NoError(t, err)
	// A table without partitions has no file of times.
	spans, token := storetest.NewestPart(t, s, "spans"), storetest.NewestPart(t, s, "tokens")
	first.Close()
	zeros.To(t, spans, "count.txt")
	cut.To(t, token, "data.bin")

	s = open(t, storetest.DSN(storetest.EngineIn(t, options.Dir), embedded.Database))
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	require.NoError(t, s.mender.Notice(ctx))
	require.Len(t, s.losses(), 2)
	assert.Equal(t, strings.Replace(bobsLoss, "20 spans", "some spans", 1), s.losses()[0])
	assert.Contains(t, s.losses()[1], "one of the tokens")
	s.assertRolledUp(3)
}

func TestALossIsTalliedOnceWhoeverFoundIt(t *testing.T) {
	t.Parallel()
	s := open(t, storetest.DSN(storetest.Engine(t), embedded.Database))
	s.fill()
	s.harm("spans", zeros, "data.bin")
	s.harm("tool_hours", zeros, "data.bin")
	_, err := s.mender.Check(t.Context(), damage.Everything)
	require.NoError(t, err)

	lost := map[string]int64{}
	for range 2 {
		require.NoError(t, damage.Tally(t.Context(), s.DB, func(reason string, count int64) { lost[reason] += count }))
	}
	assert.Equal(t, map[string]int64{"spans in damaged parts": 20}, lost)
	assert.Contains(t, s.losses(), bobsLoss)
	count, err := damage.Acknowledge(t.Context(), s.DB)
	require.NoError(t, err)
	assert.Equal(t, 2, count)
}

func TestEveryTableCanLoseItsParts(t *testing.T) {
	t.Parallel()
	dsn := storetest.DSN(storetest.Engine(t), embedded.Database)
	s := open(t, dsn)
	s.write("gone", 30, 1)
	_, err := erase.Erase(t.Context(), s.DB, erase.Subject{User: "gone"}, new(erase.Spools))
	require.NoError(t, err)
	_, err = tokens.Create(t.Context(), s.DB, "ann", true, 0)
	require.NoError(t, err)
	s.fill()
	s.exec("INSERT INTO logs (time, id) SELECT now(), 1")
	calls := 23
	for i, table := range []string{
		"marks", "rolled", "tool_hours", "server_hours", "caller_hours", "tombstones", "removals", "schema_versions", "settings", "tokens", "logs",
		"damaged_parts",
	} {
		s.exec("OPTIMIZE TABLE " + table + " FINAL")
		s.harm(table, zeros, "*.bin")
		// This is a collector that starts now.
		s = open(t, dsn)
		s.write("cat", 40+i, 1)
		calls++
		storetest.Rows(t, s, "SELECT * FROM "+table)
		s.assertRolledUp(calls)
		parts, err := damage.Unacknowledged(t.Context(), s.DB)
		require.NoError(t, err)
		require.Len(t, parts, 1, table)
		assert.Equal(t, table, parts[0].Table)
		_, err = damage.Acknowledge(t.Context(), s.DB)
		require.NoError(t, err)
	}
	assert.NotEqual(t, []string{"0"}, storetest.Rows(t, s, "SELECT count() FROM prices"))
}

func TestARevokedTokenDoesNotComeBackWithALostPart(t *testing.T) {
	t.Parallel()
	s := open(t, storetest.DSN(storetest.Engine(t), embedded.Database))
	_, err := tokens.Create(t.Context(), s.DB, "ann", true, 0)
	require.NoError(t, err)
	_, err = tokens.Revoke(t.Context(), s.DB, "ann")
	require.NoError(t, err)
	s.harm("tokens", zeros, "data.bin")
	left, err := tokens.List(t.Context(), s.DB)
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestAFailureThatOnlyClaimsDamageSetsNothingAside(t *testing.T) {
	t.Parallel()
	s := open(t, storetest.DSN(storetest.Engine(t), embedded.Database))
	s.fill()
	claim := "while reading from part " + storetest.NewestPart(t, s, "spans")
	require.ErrorContains(t, s.Exec(t.Context(), "SELECT throwIf(1, '"+claim+"')"), claim)
	assert.Empty(t, s.losses())
	assert.Equal(t, []string{"ann|3", "bob|20"}, s.users())
}

func TestAPartThatCouldNotBeSetAsideIsNoLongerToldOfOnceItIsWhole(t *testing.T) {
	t.Parallel()
	s := open(t, storetest.DSN(storetest.Engine(t), embedded.Database))
	s.fill()
	s.harm("spans", zeros, "*.bin")
	_, err := s.mender.Check(t.Context(), damage.Everything)
	require.NoError(t, err)
	// This is what a check leaves that ran while ann's part was out of reach.
	s.exec("INSERT INTO damaged_parts (of_table, name, state) SELECT table, name, '" + string(damage.Stuck) +
		"' FROM system.parts WHERE database = currentDatabase() AND table = 'spans' AND active")
	require.Len(t, s.losses(), 2)

	_, err = s.mender.Check(t.Context(), damage.Everything)
	require.NoError(t, err)
	assert.Equal(t, []string{bobsLoss}, s.losses())
}

func TestALoginWithFewRights(t *testing.T) {
	t.Parallel()
	login := func(name, rights string) string {
		return fmt.Sprintf("<%s><password>word</password><profile>default</profile><grants><query>GRANT %s ON %[1]s.*</query>"+
			"<query>GRANT TABLE ENGINE ON ReplacingMergeTree</query></grants></%[1]s>", name, rights)
	}
	running := storetest.EngineWith(t, map[string]string{
		"users.d/few.xml": "<clickhouse><users>" + login("owner", "ALL") + login("tenant", "SELECT, INSERT, CREATE TABLE, CHECK") + "</users></clickhouse>",
	})
	harmed := func(name string) store {
		admin := open(t, storetest.DSN(running, name))
		admin.fill()
		admin.harm("spans", zeros, "data.bin")
		return open(t, fmt.Sprintf("clickhouse://%s:word@%s/%[1]s", name, running.Addr()))
	}

	owner := harmed("owner")
	assert.False(t, damage.SeesBrokenParts(t.Context(), owner.DB))
	assert.Equal(t, []string{"ann|3"}, owner.users())
	assert.Equal(t, []string{"A damaged part has taken some spans from 2026-09-07 00:00:00 UTC to 2026-09-08 00:00:00 UTC with it."}, owner.losses())
	owner.assertRolledUp(3)
	require.NoError(t, owner.mender.Look(t.Context(), time.Now()))

	tenant := harmed("tenant")
	var user string
	require.Error(t, tenant.Scan(t.Context(), "SELECT max(user) FROM calls", &user))
	parts, err := damage.Unacknowledged(t.Context(), tenant.DB)
	require.NoError(t, err)
	require.Len(t, parts, 1)
	require.Equal(t, damage.Stuck, parts[0].State)
	statement, _, _ := strings.Cut(parts[0].Place, " failed")
	require.NoError(t, storetest.Connect(t, storetest.DSN(running, "owner")).Exec(t.Context(), statement))
	_, err = damage.Acknowledge(t.Context(), tenant.DB)
	require.NoError(t, err)
	tenant.assertRolledUp(3)
}

func TestAShardsPartIsSetAsideThere(t *testing.T) {
	t.Parallel()
	cluster := storetest.NewCluster(t, [2]int{testkit.FreePort(), testkit.FreePort()})
	s := open(t, cluster.DSN(0, embedded.Database))
	s.write("bob", 10, 20)
	require.NoError(t, rollup.Update(t.Context(), s.DB))
	var left int
	require.NoError(t, s.OnEachNode(t.Context(), func(server *connection.DB, node connection.Node) error {
		if node.Shard == 1 {
			_, err := fmt.Sscan(storetest.Rows(t, server, "SELECT count() FROM spans_local")[0], &left)
			return err
		}
		zeros.To(t, storetest.NewestPart(t, server, "spans_local"), "data.bin")
		return nil
	}))
	assert.Equal(t, []string{fmt.Sprint("bob|", left)}, s.users())
	require.Len(t, s.losses(), 1)
	assert.Contains(t, s.losses()[0], fmt.Sprintf("taken %d spans", 20-left))
	s.assertRolledUp(left)
}
