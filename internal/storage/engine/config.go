package engine

import (
	"crypto/rand"
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"html"
	"os"
	"path/filepath"

	"github.com/toolspan/toolspan/internal/base/datadir"
	"github.com/toolspan/toolspan/internal/storage/embedded"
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
		access = Access{WriterPassword: rand.Text(), ReaderPassword: rand.Text(), ViewerPassword: rand.Text()}
	}
	dir, err := filepath.Abs(opts.Dir)
	if err != nil {
		return access, err
	}
	hashed := func(user string) [sha256.Size]byte { return sha256.Sum256([]byte(access.Password(user))) }
	files := map[string]string{
		configFile: fmt.Sprintf(configTemplate, html.EscapeString(filepath.Join(dir, usersFile)), html.EscapeString(BackupDir(dir)), opts.MaxMemory),
		usersFile:  fmt.Sprintf(usersTemplate, hashed(embedded.Writer), hashed(embedded.Reader), hashed(embedded.Viewer)),
	}
	for _, name := range embedded.OutwardFunctions {
		// A function that is stored in the data folder is found before the built-in one of its name.
		files[filepath.Join(dataDir, "user_defined", "function_"+name+".sql")] = fmt.Sprintf("CREATE FUNCTION %s AS (x) -> throwIf(1, '%[1]s is switched off')\n", name)
	}
	for name, text := range files {
		path := filepath.Join(opts.Dir, name)
		// Not rewriting an unchanged file lets the engine start on a full disk.
		if old, _ := os.ReadFile(path); string(old) == text {
			continue
		}
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			return access, fmt.Errorf("writing ClickHouse's config: %w", err)
		}
	}
	return access, nil
}
