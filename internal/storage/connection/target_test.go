package connection_test

import (
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolspan/toolspan/internal/base/testkit"
	"github.com/toolspan/toolspan/internal/storage/connection"
	"github.com/toolspan/toolspan/internal/storage/embedded"
)

func TestDSNs(t *testing.T) {
	for dsn, want := range map[string][3]string{
		"clickhouse://db:9000":                        {"db:9000", "toolspan", ""},
		"clickhouse://me:secret@a:9000,b:9000/team":   {"a:9000,b:9000", "team", ""},
		"clickhouse://db:9000/team?cluster=MainShard": {"db:9000", "team", "MainShard"},
		"https://db:8443/team?secure=true":            {"db:8443", "team", ""},
	} {
		target, err := connection.External(dsn)
		require.NoError(t, err, dsn)
		assert.Equal(t, want, [3]string{target.String(), target.Database(), target.Cluster()}, dsn)
	}
}

func TestABadDSNIsRefusedWithoutItsPassword(t *testing.T) {
	for dsn, want := range map[string]string{
		"localhost":                           "must look like",
		"clickhouse://me:hunter2%zz@db:9000":  "percent-encoded",
		"http://me:hunter2@db:8123?cluster=a": "native protocol",
	} {
		_, err := connection.External(dsn)
		require.ErrorContains(t, err, want, dsn)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

// movingEngine notes each time that it is asked for its address. Nothing listens there.
type movingEngine struct{ asked atomic.Int32 }

func (e *movingEngine) Addr() string {
	e.asked.Add(1)
	return "127.0.0.1:" + strconv.Itoa(testkit.FreePort())
}

func (*movingEngine) Password(login string) string { return login + "'s" }

func TestAnEngineIsAskedForItsAddressAtEachDial(t *testing.T) {
	running := new(movingEngine)
	db, err := connection.Open(connection.Embedded(running, embedded.Viewer))
	require.NoError(t, err)
	defer db.Close()
	login := db.Login()
	assert.Equal(t, []string{"toolspan_viewer", "viewer", "viewer's"}, []string{login.Database, login.User, login.Password})

	before := running.asked.Load()
	require.Error(t, db.Exec(t.Context(), "SELECT 1"))
	assert.Greater(t, running.asked.Load(), before)
}
