package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolspan/toolspan/internal/base/testkit"
	"github.com/toolspan/toolspan/internal/model/spantest"
)

// ocb builds a Collector from a manifest whose paths are relative to the checkout.
func ocb(tb testing.TB, manifest string) string {
	w := newWorld(tb)
	root, err := filepath.Abs("..")
	require.NoError(tb, err)
	output := filepath.Join(w.home, "otelcol")
	var lines []string
	for line := range strings.Lines(w.read(filepath.Join(root, manifest))) {
		if strings.Contains(line, "output_path:") {
			line = "  output_path: " + output + "\n"
		}
		lines = append(lines, strings.Replace(line, "=> ../..", "=> "+root, 1))
	}
	require.NoError(tb, tool(root, "go", "tool", "-modfile=tools.mod", "builder", "--skip-compilation", "--config", w.write("manifest.yaml", strings.Join(lines, ""))))
	// Compiling with the tests' own flags reuses all that they have compiled.
	require.NoError(tb, tool(output, "go", append(buildFlags, "-o", "otelcol", ".")...))
	return filepath.Join(output, "otelcol")
}

func TestOCBBuildsAnEquivalentCollector(t *testing.T) {
	w := parallel(t)
	s := newServer()
	config := w.write("config.yaml", w.must(append(s.flags, "--print-config")...))
	w.listening(s.http, w.program(ocb(t, "builder-config.yaml"), "--config", config))
	w.send(s.http, spantest.Traces(spantest.Span{ID: 1, Millis: 12, With: object{"gen_ai.tool.call.arguments": fmt.Sprintf(`{"a":%q}`, testkit.Token(4))}}))
	w.await("SELECT server, tool, duration_ms, arguments FROM calls", `shop|search|12|{"a":"[REDACTED:github-token]"}`)
}
