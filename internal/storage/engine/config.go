package engine

import (
	"crypto/rand"
	"crypto/sha256"
	_ "embed"
	"fmt"
	"html"
	"os"
	"path/filepath"

	"github.com/toolspan/toolspan/internal/storage/embedded"
)

// switchedOff defines a function that only throws. It hides the built-in function of the same name.
const switchedOff = "CREATE FUNCTION %[1]s AS (x) -> throwIf(1, '%[1]s is switched off')\n"

var (
	//go:embed config.xml
	configTemplate string
	//go:embed users.xml
	usersTemplate string
)

// configure writes ClickHouse's config files, and returns the passwords that they accept.
// On the first run those are new, and they are saved with the port once the engine is up.
func configure(opts Options) (Access, error) {
	access, err := loadAccess(opts.Dir)
	if err != nil {
		return Access{}, err
	}
	if access.WriterPassword == "" {
		access = Access{WriterPassword: rand.Text(), ReaderPassword: rand.Text(), ViewerPassword: rand.Text()}
	}
	dir, err := filepath.Abs(opts.Dir)
	if err != nil {
		return Access{}, err
	}
	for path, text := range configFiles(dir, access, shareMemory(opts.MaxMemory, availableMemory())) {
		if err := writeIfChanged(path, text); err != nil {
			return Access{}, fmt.Errorf("writing ClickHouse's config: %w", err)
		}
	}
	return access, nil
}

// configFiles returns the text of each file by its path. dir must be absolute.
func configFiles(dir string, access Access, memory memoryShares) map[string]string {
	configPath := filepath.Join(dir, configFile)
	usersPath := filepath.Join(dir, usersFile)
	hash := func(login string) [sha256.Size]byte { return sha256.Sum256([]byte(access.Password(login))) }
	files := map[string]string{
		configPath: fmt.Sprintf(configTemplate, html.EscapeString(usersPath), html.EscapeString(BackupDir(dir)), memory.all, memory.marks),
		usersPath: fmt.Sprintf(usersTemplate, embedded.InsertFloor, memory.reader, embedded.SpillFloor, memory.viewer,
			hash(embedded.Writer), hash(embedded.Reader), hash(embedded.Viewer)),
	}
	for _, name := range embedded.OutwardFunctions {
		path := filepath.Join(dir, dataDir, "user_defined", "function_"+name+".sql")
		files[path] = fmt.Sprintf(switchedOff, name)
	}
	return files
}

// writeIfChanged leaves alone a file that is already right, so that the engine can start on a full disk.
func writeIfChanged(path, text string) error {
	if old, err := os.ReadFile(path); err == nil && string(old) == text {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(text), 0o600)
}
