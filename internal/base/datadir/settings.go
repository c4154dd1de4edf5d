package datadir

import (
	"cmp"
	"path/filepath"
)

// UserSettings returns the folder in which other programs keep their settings on the operating system goos.
func UserSettings(goos string, getenv func(string) string) string {
	switch goos {
	case "darwin":
		return filepath.Join(getenv("HOME"), "Library", "Application Support")
	case "windows":
		return getenv("APPDATA")
	}
	return cmp.Or(getenv("XDG_CONFIG_HOME"), filepath.Join(getenv("HOME"), ".config"))
}
