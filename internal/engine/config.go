package engine

import (
	"crypto/rand"
	"crypto/sha256"
	_ "embed"
	"fmt"
	"html"
	"os"
	"path/filepath"

	"github.com/toolspan/toolspan/internal/datadir"
)

const (
	dataDir    = "data"
	configFile = "config.xml"
	usersFile  = "users.xml"
)

var (
	//go:embed config.xml
	configTemplate string
	//go:embed users.xml
	usersTemplate string
)

// configure writes ClickHouse's config files, and generates the passwords on the first run.
func configure(opts Options) (Access, error) {
	var access Access
	if err := datadir.LoadJSON(filepath.Join(opts.Dir, accessFile), &access); err != nil {
		return access, err
	}
	if access.WriterPassword == "" {
		access = Access{WriterPassword: rand.Text(), ReaderPassword: rand.Text()}
	}
	users, err := filepath.Abs(filepath.Join(opts.Dir, usersFile))
	if err != nil {
		return access, err
	}
	files := map[string]string{
		configFile: fmt.Sprintf(configTemplate, html.EscapeString(users), opts.MaxMemory),
		usersFile:  fmt.Sprintf(usersTemplate, sha256.Sum256([]byte(access.WriterPassword)), sha256.Sum256([]byte(access.ReaderPassword))),
	}
	for name, text := range files {
		path := filepath.Join(opts.Dir, name)
		// Not rewriting an unchanged file lets the engine start on a full disk.
		if old, _ := os.ReadFile(path); string(old) == text {
			continue
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			return access, fmt.Errorf("writing ClickHouse's config: %w", err)
		}
	}
	return access, nil
}
