package autostart

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A program that starts at login has none of what a shell's profile exports. These are the variables that the forwarder
// and its token command need.
var (
	proxyVariables = []string{"HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy", "NO_PROXY", "no_proxy"}
	// pathVariables hold paths, and map to what separates those, if there can be several.
	pathVariables = map[string]string{
		"PATH": string(os.PathListSeparator),
		// Whom to trust
		"SSL_CERT_DIR": ":", "SSL_CERT_FILE": "", "CURL_CA_BUNDLE": "", "REQUESTS_CA_BUNDLE": "", "NODE_EXTRA_CA_CERTS": "",
		// Where the sources are
		"CLAUDE_CONFIG_DIR": ",", "CLAUDE_USER_DATA_DIR": "", "CAST_DB_PATH": "",
		"HOME": "", "USERPROFILE": "", "APPDATA": "", "LOCALAPPDATA": "", "XDG_CONFIG_HOME": "",
	}
	// sessionVariables are those that a login sets by itself.
	sessionVariables = []string{
		"USER", "LOGNAME", "SHELL", "LANG", "TMPDIR", "XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS", "SSH_AUTH_SOCK", "DISPLAY",
	}
)

// Environment is the variables that a command must be given at login, by name. A proxy's address can hold a password,
// so they belong in a private file, and not in the entry that starts the command, which service managers show.
type Environment map[string]string

// CurrentEnvironment returns this process's values, with each path made absolute.
func CurrentEnvironment() Environment {
	environment := Environment{}
	for _, name := range proxyVariables {
		if value := os.Getenv(name); value != "" {
			environment[name] = value
		}
	}
	for name, separator := range pathVariables {
		if value := os.Getenv(name); value != "" {
			environment[name] = absolute(value, separator)
		}
	}
	return environment
}

func absolute(value, separator string) string {
	paths := []string{value}
	if separator != "" {
		paths = slices.DeleteFunc(strings.Split(value, separator), func(path string) bool { return path == "" })
	}
	for i, path := range paths {
		if whole, err := filepath.Abs(path); err == nil {
			paths[i] = whole
		}
	}
	return strings.Join(paths, separator)
}

// Apply sets the variables in this process. Go reads the certificates once, so it must come before any request.
func (e Environment) Apply() error {
	for name, value := range e {
		if err := os.Setenv(name, value); err != nil {
			return err
		}
	}
	return nil
}

// AtLogin returns about all that a command has at login on Unix, as NAME=VALUE.
func (e Environment) AtLogin() []string {
	var all []string
	for name, value := range e {
		all = append(all, name+"="+value)
	}
	for _, name := range sessionVariables {
		if value, isSet := os.LookupEnv(name); isSet {
			all = append(all, name+"="+value)
		}
	}
	return all
}
