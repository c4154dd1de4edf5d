package price_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolspan/toolspan/internal/model/price"
)

func TestProvidersSpellings(t *testing.T) {
	table, err := price.Parse(price.BuiltIn)
	require.NoError(t, err)
	for model := range table.Models {
		assert.Equal(t, model, price.Key(model))
	}
	for spelling, want := range map[string]string{
		"claude-haiku-4-5-20251001": "claude-haiku-4-5", "us.anthropic.claude-haiku-4-5-20251001-v1:0": "claude-haiku-4-5", "anthropic.claude-opus-4-6-v1": "claude-opus-4-6",
		"claude-haiku-4-5@20251001": "claude-haiku-4-5", "claude-opus-4-8[1m]": "claude-opus-4-8", "claude-3-5-haiku-latest": "claude-3-5-haiku",
		"anthropic/claude-sonnet-4.5": "claude-sonnet-4-5", "claude-opus-4-0": "claude-opus-4", "claude-opus-5-9": "claude-opus-5-9", "gpt-4o-2024-05-13": "gpt-4o-2024-05-13",
	} {
		assert.Equal(t, want, price.Key(spelling))
	}
}

func TestBadFilesAreRefused(t *testing.T) {
	for _, text := range []string{"", "models: {a: [{input: 1}]}", "models: {a: [{input: -1, output: 1}]}", "models: {a: [{input: .nan, output: 1}]}", "modles: {}"} {
		_, err := price.Parse([]byte(text))
		assert.Error(t, err, text)
	}
}
