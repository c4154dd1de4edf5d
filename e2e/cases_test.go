package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type callRow = map[string]any

// comparable rounds numbers, and takes an empty string for NULL, as the cases do.
func comparable(rows []callRow) (lines []string) {
	for _, row := range rows {
		for key, value := range row {
			if number, ok := value.(float64); ok {
				row[key] = fmt.Sprintf("%.1f", number)
			} else if value == "" {
				row[key] = nil
			}
		}
		lines = append(lines, jsonOf(row))
	}
	return lines
}

func (w *world) decode(path string, into any) {
	require.NoError(w, json.Unmarshal([]byte(w.read(path)), into))
}

func (w *world) assertCalls(want []callRow) {
	var got []callRow
	query := "SELECT " + strings.Join(slices.Sorted(maps.Keys(want[0])), ", ") + " FROM calls"
	require.NoError(w, json.Unmarshal([]byte(w.must("sql", query, "--format", "json")), &got))
	assert.ElementsMatch(w, comparable(want), comparable(got))
}

// importTwice imports a folder from two paths, so that no bookmark could hide a double count, and checks after each.
func (w *world) importTwice(folder string, check func()) {
	for _, name := range []string{"first", "second"} {
		copied := filepath.Join(w.home, name)
		require.NoError(w, os.CopyFS(copied, os.DirFS(folder)))
		w.must("import", copied)
		check()
	}
}

func eachCase(t *testing.T, kind string, test func(w *world, folder string)) {
	folders, err := filepath.Glob(filepath.Join("testdata", "cases", kind, "*"))
	require.NoError(t, err)
	require.NotEmpty(t, folders)
	for _, folder := range folders {
		t.Run(kind+"/"+filepath.Base(folder), func(t *testing.T) { test(parallel(t), folder) })
	}
}

func TestCallCases(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"desktop", "overlap"} {
		eachCase(t, kind, func(w *world, folder string) {
			var expected struct{ Calls []callRow }
			w.decode(filepath.Join(folder, "expected.json"), &expected)
			w.importTwice(folder, func() { w.assertCalls(expected.Calls) })
		})
	}
}

func TestDialectCases(t *testing.T) {
	t.Parallel()
	var expected map[string][]callRow
	newWorld(t).decode("testdata/cases/otlp/expected.json", &expected)
	require.NotEmpty(t, expected)
	for name, want := range expected {
		t.Run(name, func(t *testing.T) {
			w := parallel(t)
			for range 2 {
				w.must("import", w.write(name, w.read("testdata/cases/otlp/"+name)))
			}
			w.assertCalls(want)
		})
	}
}
