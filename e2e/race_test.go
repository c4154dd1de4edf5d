//go:build race

package e2e

// Under the race detector, so are the programs under test.
var buildFlags = []string{"build", "-race"}
