// Package testkit takes a seed or a size, and gives tests repeatable inputs: text, made-up secrets, pictures and
// property checks. It also finds free ports.
package testkit

import (
	"bytes"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Alphabets for Random.
const (
	Alnum = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	Upper = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567"
	Hex   = "0123456789abcdef"
)

// Random returns text that depends only on the seed. Test secrets are made so, to keep them out of the repository.
func Random(seed uint64, length int, alphabet string) string {
	source := rand.New(rand.NewPCG(seed, 0))
	text := make([]byte, length)
	for i := range text {
		text[i] = alphabet[source.IntN(len(alphabet))]
	}
	return string(text)
}

// Token returns something shaped like a GitHub token.
func Token(seed uint64) string { return "gh" + "p_" + Random(seed, 36, Alnum) }

// NoFileHolds fails the test if a file under dir holds any of the secrets, or if there is no file to search.
func NoFileHolds(tb testing.TB, dir string, secrets ...string) {
	tb.Helper()
	files := 0
	search := func(path string, entry fs.DirEntry, err error) error {
		// A running engine deletes files as it goes, so one that cannot be read is passed over.
		if err == nil && entry.Type().IsRegular() {
			data, _ := os.ReadFile(path)
			files++
			for _, secret := range secrets {
				assert.False(tb, bytes.Contains(data, []byte(secret)), "%s holds %s", path, secret)
			}
		}
		return nil
	}
	require.NoError(tb, filepath.WalkDir(dir, search))
	assert.Positive(tb, files, "there was nothing to search in %s", dir)
}
