package signouts

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAllSessionsShareOneReadEachSecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var answers recentAnswers
		var reads [][]string
		var ended string
		var failure error
		read := func(_ context.Context, sessions []string) ([]string, error) {
			reads = append(reads, sessions)
			return slices.DeleteFunc(slices.Clone(sessions), func(session string) bool { return session != ended }), failure
		}
		signedOutOfTen := func() (found []int) {
			for n := range 10 {
				signedOut, err := answers.answer(t.Context(), fmt.Sprint(n), read)
				require.NoError(t, err)
				if signedOut {
					found = append(found, n)
				}
			}
			return found
		}
		assert.Empty(t, signedOutOfTen())
		assert.Len(t, reads, 10, "a session is never answered by a read that left it out")

		ended = "7"
		time.Sleep(time.Second)
		assert.Equal(t, []int{7}, signedOutOfTen())
		assert.Len(t, reads, 11)

		failure = errors.New("away")
		time.Sleep(time.Minute)
		_, err := answers.answer(t.Context(), "3", read)
		require.ErrorIs(t, err, failure)
		assert.Equal(t, []string{"3"}, reads[11], "sessions that nobody asks about are forgotten")
	})
}
