package autostart

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheEnvironmentKeepsWhatIsNeededWithWholePaths(t *testing.T) {
	t.Chdir(t.TempDir())
	here, err := os.Getwd()
	require.NoError(t, err)
	t.Setenv("https_proxy", "http://name:word@proxy.example:3128")
	t.Setenv("CLAUDE_CONFIG_DIR", "work,home")
	t.Setenv("SSL_CERT_FILE", "a,b.pem")
	t.Setenv("CAST_DB_PATH", "")
	t.Setenv("TOOLSPAN_TOKEN", "secret")

	environment := CurrentEnvironment()
	assert.Subset(t, environment, Environment{
		"https_proxy":       "http://name:word@proxy.example:3128",
		"CLAUDE_CONFIG_DIR": filepath.Join(here, "work") + "," + filepath.Join(here, "home"),
		"SSL_CERT_FILE":     filepath.Join(here, "a,b.pem"),
	})
	assert.NotContains(t, environment, "CAST_DB_PATH")
	assert.NotContains(t, strings.Join(environment.AtLogin(), " "), "TOOLSPAN_TOKEN")
}

func TestEachVariableThatLeadsToASourceIsKept(t *testing.T) {
	read := regexp.MustCompile(`(?:etenv|under)\("(\w+)"`)
	var names []string
	for _, dir := range []string{"source/cast", "source/desktoplog", "source/transcript", "source/fileformat", "base/datadir"} {
		files := os.DirFS(filepath.Join("..", "..", dir))
		paths, err := fs.Glob(files, "*.go")
		require.NoError(t, err)
		for _, path := range paths {
			code, err := fs.ReadFile(files, path)
			require.NoError(t, err)
			for _, match := range read.FindAllSubmatch(code, -1) {
				names = append(names, string(match[1]))
			}
		}
	}
	require.Contains(t, names, "CLAUDE_CONFIG_DIR")
	for _, name := range names {
		assert.Contains(t, pathVariables, name)
	}
}
