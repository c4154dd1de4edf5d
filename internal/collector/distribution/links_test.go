package distribution_test

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	module     = "github.com/toolspan/toolspan/"
	moduleRoot = "../../.."
)

// heavy names the dependencies that cost a program the most, in size or in what they do when it starts.
var heavy = map[string]string{
	"clickhouse": "github.com/ClickHouse",
	"goose":      "github.com/pressly/goose",
	"engine":     module + "internal/storage/engine", // its init can take over the process
	"purego":     "github.com/ebitengine/purego",
	"sqlite":     "modernc.org/sqlite",
	"oidc":       "github.com/coreos/go-oidc",
	"grpc":       "google.golang.org/grpc",
	"pdata":      "go.opentelemetry.io/collector/pdata",
	"service":    "go.opentelemetry.io/collector/service",
	"otel-sdk":   "go.opentelemetry.io/otel/sdk",
	"go-sdk":     "github.com/modelcontextprotocol/go-sdk",
	"mcp-go":     "github.com/mark3labs/mcp-go",
}

// allowance is what one package may link. Each field is a list of words.
type allowance struct {
	// layers are folders of internal/.
	layers string
	// heavy are keys of the map of that name.
	heavy string
}

// mayLink has a row for each package that another program can import.
var mayLink = map[string]allowance{
	"receiver/activityreceiver":   {layers: "collector source deliver process model base", heavy: "pdata grpc"},
	"receiver/claudecodereceiver": {layers: "collector source deliver process model base", heavy: "pdata grpc sqlite"},
	"receiver/desktoplogreceiver": {layers: "collector source deliver process model base", heavy: "pdata grpc"},
	"receiver/heartbeatreceiver":  {layers: "collector source deliver process model base", heavy: "pdata grpc"},
	"receiver/inboxreceiver":      {layers: "collector deliver process model base", heavy: "pdata grpc"},

	"processor/mcpprocessor": {layers: "collector process model base", heavy: "pdata"},

	"exporter/forwardexporter":       {layers: "collector source deliver process model base", heavy: "pdata grpc"},
	"exporter/mcpclickhouseexporter": {layers: "collector storage deliver process model base", heavy: "pdata grpc clickhouse goose"},

	"extension/embeddedclickhouseextension": {layers: "storage base", heavy: "pdata engine purego"},
	"extension/senderauthextension":         {layers: "collector ui storage model base", heavy: "pdata grpc clickhouse oidc"},
	"extension/webextension": {
		layers: "collector ui query storage source deliver process model base",
		heavy:  "pdata grpc clickhouse goose oidc",
	},

	"sdk":          {layers: "process model"},
	"sdk/activity": {layers: "process model"},
	"sdk/gosdk":    {layers: "process model", heavy: "go-sdk"},
	"sdk/mcpgo":    {layers: "process model", heavy: "mcp-go"},
	"sdk/otlp":     {heavy: "grpc otel-sdk"},
}

func TestEachComponentAndSDKPackageLinksOnlyWhatItMay(t *testing.T) {
	linked := publicPackages(t)
	require.ElementsMatch(t, slices.Collect(maps.Keys(linked)), slices.Collect(maps.Keys(mayLink)),
		"mayLink needs one row for each component and each package of the SDK")

	var everyHeavy []string
	for _, name := range slices.Sorted(maps.Keys(mayLink)) {
		layers := layersAmong(linked[name])
		dependencies := heavyAmong(linked[name])
		t.Logf("%s links the layers %v, and %v", name, layers, dependencies)
		assert.Subset(t, strings.Fields(mayLink[name].layers), layers, "the layers that %s links", name)
		assert.Subset(t, strings.Fields(mayLink[name].heavy), dependencies, "the heavy dependencies that %s links", name)
		everyHeavy = append(everyHeavy, dependencies...)
	}
	// A dependency that has moved would otherwise pass unseen. Only the distribution links the Collector's service.
	assert.ElementsMatch(t, slices.Collect(maps.Keys(heavy)), append(distinct(everyHeavy), "service"))
}

// publicPackages returns all that each component and each package of the SDK links on Linux.
func publicPackages(t *testing.T) map[string][]string {
	list := exec.CommandContext(t.Context(), "go", "list", "-deps", "-f", `{{.ImportPath}} {{.Name}} {{join .Deps " "}}`,
		"./receiver/...", "./processor/...", "./exporter/...", "./extension/...", "./sdk/...")
	list.Dir = moduleRoot
	list.Env = append(os.Environ(), "GOOS=linux")
	list.Stderr = t.Output()
	output, err := list.Output()
	require.NoError(t, err)

	linked := map[string][]string{}
	for line := range strings.Lines(string(output)) {
		fields := strings.Fields(line)
		path, ours := strings.CutPrefix(fields[0], module)
		if !ours {
			continue
		}
		// The test cache watches only what this process reads, and must notice a new import.
		_, err := os.ReadDir(filepath.Join(moduleRoot, path))
		require.NoError(t, err)
		if fields[1] != "main" && !slices.Contains(strings.Split(path, "/"), "internal") {
			linked[path] = fields[2:]
		}
	}
	return linked
}

func layersAmong(packages []string) []string {
	var layers []string
	for _, path := range packages {
		if below, found := strings.CutPrefix(path, module+"internal/"); found {
			layer, _, _ := strings.Cut(below, "/")
			layers = append(layers, layer)
		}
	}
	return distinct(layers)
}

func heavyAmong(packages []string) []string {
	var names []string
	for name, root := range heavy {
		if slices.ContainsFunc(packages, func(path string) bool { return strings.HasPrefix(path+"/", root+"/") }) {
			names = append(names, name)
		}
	}
	return distinct(names)
}

func distinct(words []string) []string { return slices.Compact(slices.Sorted(slices.Values(words))) }
