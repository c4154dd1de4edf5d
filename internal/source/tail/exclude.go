package tail

import (
	"fmt"
	"path/filepath"
	"slices"
)

// CheckGlobs reports the first glob that Without could not use.
func CheckGlobs(globs []string) error {
	for _, glob := range globs {
		if _, err := filepath.Match(glob, ""); err != nil {
			return fmt.Errorf("%q: %w", glob, err)
		}
	}
	return nil
}

// Without removes each path for which a glob matches the whole path or the name, of the file or of a folder above it.
func Without(paths, globs []string) []string {
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		for ; len(globs) > 0 && path != filepath.Dir(path); path = filepath.Dir(path) {
			for _, glob := range globs {
				whole, _ := filepath.Match(filepath.Clean(glob), path)
				if name, _ := filepath.Match(glob, filepath.Base(path)); whole || name {
					return true
				}
			}
		}
		return false
	})
}
