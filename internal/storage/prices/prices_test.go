package prices_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolspan/toolspan/internal/model/price"
	"github.com/toolspan/toolspan/internal/storage/prices"
	"github.com/toolspan/toolspan/internal/storage/storetest"
)

func TestRatesFollowTheUsersFileAndYieldToALaterRelease(t *testing.T) {
	db := storetest.New(t).DB
	counts := func() []string { return storetest.Rows(t, db, "SELECT count() > 1, countIf(custom) > 0 FROM prices") }
	assert.Equal(t, []string{"1|0"}, counts())

	require.NoError(t, prices.SetCustom(t.Context(), db, price.BuiltIn))
	assert.Equal(t, []string{"1|1"}, counts())
	require.NoError(t, prices.SetCustom(t.Context(), db, nil))
	assert.Equal(t, []string{"1|0"}, counts())

	require.NoError(t, db.Exec(t.Context(), `INSERT INTO settings
		SELECT arrayJoin(['prices', 'prices_date']) AS name, if(name = 'prices', '[{"model":"later"}]', '2999-01-01'), toUnixTimestamp64Nano(now64(9))`))
	require.NoError(t, prices.Refresh(t.Context(), db))
	assert.Equal(t, []string{"later"}, storetest.Rows(t, db, "SELECT model FROM prices"))
}
