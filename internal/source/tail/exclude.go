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

// Without returns a copy of paths without those that the globs exclude.
// A glob excludes a path if it matches that path or a folder above it, either whole or by its last name.
func Without(paths, globs []string) []string {
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		return slices.ContainsFunc(globs, func(glob string) bool { return excludes(glob, path) })
	})
}

func excludes(glob, path string) bool {
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		// A bad glob matches nothing, and CheckGlobs has reported it.
		whole, _ := filepath.Match(filepath.Clean(glob), path)
		name, _ := filepath.Match(glob, filepath.Base(path))
		if whole || name {
			return true
		}
	}
	return false
}
