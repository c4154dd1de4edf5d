package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheCommittedFilesAreCurrent(t *testing.T) {
	generated, err := files()
	require.NoError(t, err)
	for name, want := range generated {
		committed, err := os.ReadFile(filepath.Join("..", name))
		require.NoError(t, err)
		assert.Equal(t, string(want), string(committed), "run go generate ./dashboards")
	}
	committed, _ := filepath.Glob("../json/*")
	assert.Len(t, committed, len(boards()))
}
