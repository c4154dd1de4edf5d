package testkit_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"pgregory.net/rapid"

	"github.com/toolspan/toolspan/internal/base/testkit"
)

func TestCheckDrawsTheSameCasesEachTime(t *testing.T) {
	draws := func() (all []int) {
		testkit.Check(t, func(t *rapid.T) { all = append(all, rapid.Int().Draw(t, "n")) })
		return all
	}
	first := draws()
	assert.NotEmpty(t, first)
	assert.Equal(t, first, draws())
}

func TestRandomDependsOnlyOnItsSeed(t *testing.T) {
	text := testkit.Random(1, 20, testkit.Hex)
	assert.Regexp(t, "^[0-9a-f]{20}$", text)
	assert.Equal(t, text, testkit.Random(1, 20, testkit.Hex))
	assert.NotEqual(t, text, testkit.Random(2, 20, testkit.Hex))
}
