package e2e

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolspan/toolspan/internal/storage/engine"
)

// binaries holds what the tests build, and library is the engine.
var binaries, toolspan, library string

func TestMain(m *testing.M) {
	code, err := run(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

func run(m *testing.M) (code int, err error) {
	library, err = engine.Library(context.Background(), os.Stderr)
	if err != nil {
		return 0, err
	}
	binaries, err = os.MkdirTemp("", "toolspan-e2e")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(binaries)
	toolspan = filepath.Join(binaries, "toolspan")
	if err := tool("..", "go", append(buildFlags, "-o", toolspan, "./cmd/toolspan")...); err != nil {
		return 0, err
	}
	return m.Run(), nil
}

func tool(dir, name string, args ...string) error {
	cmd := exec.CommandContext(context.Background(), name, args...)
	cmd.Dir = dir
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s %v: %w\n%s", name, args, err, output)
	}
	return nil
}

var prepared sync.Map

// once does a piece of preparation for whichever test needs it first.
func once(tb testing.TB, key string, prepare func() error) {
	do, _ := prepared.LoadOrStore(key, sync.OnceValue(prepare))
	require.NoError(tb, do.(func() error)())
}

// built returns a Go program of this module, or of one that it requires.
func built(tb testing.TB, pkg string) string {
	path := filepath.Join(binaries, filepath.Base(pkg))
	once(tb, pkg, func() error { return tool("..", "go", append(buildFlags, "-o", path, pkg)...) })
	return path
}

// npm returns a path inside a Node project, whose packages it installs first.
func npm(tb testing.TB, project, path string) string {
	once(tb, project, func() error {
		lock, _ := os.Stat(filepath.Join(project, "package-lock.json"))
		if installed, err := os.Stat(filepath.Join(project, "node_modules", ".package-lock.json")); err == nil && !installed.ModTime().Before(lock.ModTime()) {
			return nil
		}
		return tool(project, "npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund")
	})
	absolute, err := filepath.Abs(filepath.Join(project, path))
	require.NoError(tb, err)
	return absolute
}

func everything(tb testing.TB) string {
	return npm(tb, "peers", "node_modules/@modelcontextprotocol/server-everything/dist/index.js")
}

func init() {
	flag.DurationVar(&patience, "patience", patience, "how long a test waits for something to happen")
}
