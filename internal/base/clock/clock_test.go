package clock_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolspan/toolspan/internal/base/clock"
)

func TestAge(t *testing.T) {
	const day = 24 * time.Hour
	for text, want := range map[string]time.Duration{
		"0": 0, "90m": 90 * time.Minute, "1.5h": 90 * time.Minute, "7d": 7 * day, "2w": 14 * day, "1d12h": 36 * time.Hour,
	} {
		got, err := clock.Age(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, got, text)
	}
	for _, text := range []string{"", "7", "-1h", "1.5d", "soon"} {
		_, err := clock.Age(text)
		assert.ErrorContains(t, err, "is not a length of time such as", text)
	}
}

func TestParse(t *testing.T) {
	now := time.Date(2026, 3, 10, 12, 0, 0, 0, time.FixedZone("two hours east", 2*60*60))
	for text, want := range map[string]string{
		"7d":                        "2026-03-03T10:00:00Z",
		"2026-03-01":                "2026-02-28T22:00:00Z",
		"2026-03-01 14:00":          "2026-03-01T12:00:00Z",
		"2026-03-01T14:00":          "2026-03-01T12:00:00Z",
		"2026-03-01 14:00:05":       "2026-03-01T12:00:05Z",
		"2026-03-01T14:00:05":       "2026-03-01T12:00:05Z",
		"2026-03-01T14:00:05.5Z":    "2026-03-01T14:00:05.5Z",
		"2026-03-01T14:00:05-05:00": "2026-03-01T19:00:05Z",
	} {
		got, err := clock.Parse(text, now)
		require.NoError(t, err, text)
		assert.Equal(t, want, got.UTC().Format(time.RFC3339Nano), text)
	}
	for _, text := range []string{"", "yesterday", "2026-02-30", "14:00"} {
		_, err := clock.Parse(text, now)
		assert.ErrorContains(t, err, "is not an age such as", text)
	}
}

func TestAPauseEndsWithItsLengthOrItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 90*time.Second)
		defer cancel()
		began := time.Now()
		assert.True(t, clock.Pause(ctx, time.Minute))
		assert.Equal(t, time.Minute, time.Since(began))
		assert.False(t, clock.Pause(ctx, time.Minute))
		assert.Equal(t, 90*time.Second, time.Since(began))
	})
}
