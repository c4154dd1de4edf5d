package distribution_test

import (
	"cmp"
	"go/parser"
	"go/token"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
)

func TestTheManifestListsWhatTheBinaryHas(t *testing.T) {
	text, err := os.ReadFile("../../../builder-config.yaml")
	require.NoError(t, err)
	var manifest struct {
		Receivers, Processors, Exporters, Extensions, Providers []struct{ Gomod, Import string }
	}
	require.NoError(t, yaml.Unmarshal(text, &manifest))
	required, err := os.ReadFile("../../../go.mod")
	require.NoError(t, err)
	var listed []string
	for _, entry := range slices.Concat(manifest.Receivers, manifest.Processors, manifest.Exporters, manifest.Extensions, manifest.Providers) {
		module, _, _ := strings.Cut(entry.Gomod, " ")
		listed = append(listed, cmp.Or(entry.Import, module))
		if entry.Import == "" {
			assert.Contains(t, string(required), "\t"+entry.Gomod+"\n")
		}
	}

	// Go refuses an import that is not used, so the imports are the factories.
	source, err := parser.ParseFile(token.NewFileSet(), "components.go", nil, parser.ImportsOnly)
	require.NoError(t, err)
	componentPath := regexp.MustCompile(`/(receiver|processor|exporter|extension|provider)/`)
	var linked []string
	for _, spec := range source.Imports {
		if path := strings.Trim(spec.Path.Value, `"`); componentPath.MatchString(path) {
			linked = append(linked, path)
		}
	}
	require.NotEmpty(t, linked)
	assert.ElementsMatch(t, linked, listed)
}
