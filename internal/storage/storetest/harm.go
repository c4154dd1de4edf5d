package storetest

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolspan/toolspan/internal/storage/literal"
)

// Harm changes a file's bytes, as a failing disk or a power cut does.
type Harm func(content []byte) []byte

// Zeros is a Harm that keeps only the file's length.
func Zeros(content []byte) []byte { return make([]byte, len(content)) }

// Cut is a Harm that keeps the first half.
func Cut(content []byte) []byte { return content[:len(content)/2] }

// Flip is a Harm to one bit, in the checksum of the first block.
func Flip(content []byte) []byte {
	content[0] ^= 1
	return content
}

// NewestPart returns the folder of a table's part that was inserted last.
func NewestPart(tb testing.TB, from Querier, table string) string {
	tb.Helper()
	paths := Rows(tb, from, "SELECT path FROM system.parts WHERE database = currentDatabase() AND active AND rows > 0 AND table = "+
		literal.String(table)+" ORDER BY max_block_number DESC")
	require.NotEmpty(tb, paths, table)
	return paths[0]
}

// To harms the files in a folder whose names match a pattern.
func (harm Harm) To(tb testing.TB, folder, pattern string) {
	tb.Helper()
	paths, _ := filepath.Glob(filepath.Join(folder, pattern))
	require.NotEmpty(tb, paths, "%s in %s", pattern, folder)
	for _, path := range paths {
		content, err := os.ReadFile(path)
		require.NoError(tb, err)
		if len(content) > 0 {
			require.NoError(tb, os.WriteFile(path, harm(content), 0o600))
		}
	}
}
