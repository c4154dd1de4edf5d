package signouts_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/toolspan/toolspan/internal/base/testkit"
	"github.com/toolspan/toolspan/internal/storage/signouts"
	"github.com/toolspan/toolspan/internal/storage/storetest"
)

func TestSignOuts(t *testing.T) {
	db := storetest.New(t).DB
	away := storetest.Connect(t, fmt.Sprint("clickhouse://127.0.0.1:", testkit.FreePort()))
	newFile := func() string { return filepath.Join(t.TempDir(), "signouts.json") }
	later := time.Now().Add(time.Hour)
	other := signouts.Open(db, newFile(), zap.NewNop())
	has := func(list *signouts.List, session string) bool {
		found, err := list.Has(t.Context(), session)
		assert.NoError(t, err)
		return found
	}

	t.Run("another collector knows one at once, until its time", func(t *testing.T) {
		list := signouts.Open(db, newFile(), zap.NewNop())
		require.NoError(t, list.Add(t.Context(), "it's", later))
		require.NoError(t, list.Add(t.Context(), "past", time.Now().Add(-time.Minute)))
		assert.True(t, has(other, "it's"))
		assert.False(t, has(other, "another"))
		assert.False(t, has(other, "past"))
		assert.False(t, has(list, "past"))
		for session, want := range map[string]bool{"it's": true, "another": false, "past": false} {
			found, err := other.HadLately(t.Context(), session)
			require.NoError(t, err)
			assert.Equal(t, want, found, session)
		}
	})
	t.Run("one made while the store is away outlasts a restart, and is stored then", func(t *testing.T) {
		file := newFile()
		require.NoError(t, signouts.Open(away, file, zap.NewNop()).Add(t.Context(), "offline", later))
		restarted := signouts.Open(away, file, zap.NewNop())
		assert.True(t, has(restarted, "offline"))
		_, err := restarted.Has(t.Context(), "another")
		require.Error(t, err)

		ctx, stop := context.WithCancel(t.Context())
		var storing sync.WaitGroup
		defer storing.Wait()
		defer stop()
		storing.Go(func() { signouts.Open(db, file, zap.NewNop()).KeepStoring(ctx) })
		assert.Eventually(t, func() bool { return has(other, "offline") }, time.Minute, 20*time.Millisecond)
	})
	t.Run("the store is enough, and with no file either it is an error", func(t *testing.T) {
		damaged := newFile()
		require.NoError(t, os.WriteFile(damaged, []byte("{"), 0o600))
		assert.True(t, has(signouts.Open(db, damaged, zap.NewNop()), "it's"))
		unwritable := filepath.Join(damaged, "below a file")
		require.NoError(t, signouts.Open(db, unwritable, zap.NewNop()).Add(t.Context(), "stored", later))
		list := signouts.Open(away, unwritable, zap.NewNop())
		require.Error(t, list.Add(t.Context(), "unsaved", later))
		assert.True(t, has(list, "unsaved"))
	})
}
