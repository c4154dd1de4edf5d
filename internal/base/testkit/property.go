package testkit

import (
	"flag"
	"sync"
	"testing"

	"pgregory.net/rapid"
)

var setFlags sync.Once

// Check runs a property test with a fixed seed, unless -rapid.seed gives another.
func Check(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	setFlags.Do(func() {
		if flag.Lookup("rapid.seed").Value.String() == "0" {
			_ = flag.Set("rapid.seed", "1")
		}
		_ = flag.Set("rapid.nofailfile", "true")
	})
	rapid.Check(t, property)
}
