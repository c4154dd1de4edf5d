package engine

import (
	"path/filepath"

	"github.com/toolspan/toolspan/internal/base/datadir"
	"github.com/toolspan/toolspan/internal/storage/embedded"
)

// anyPort lets the system choose a port. It is the port of an engine that has never run.
const anyPort = 0

// Access is how clients reach an engine. The passwords, and the port while it is free, outlast restarts.
type Access struct {
	Port           int    `json:"port"`
	WriterPassword string `json:"writer_password"`
	ReaderPassword string `json:"reader_password"`
	ViewerPassword string `json:"viewer_password"`
}

// Password returns the password of one of the logins that the package embedded names, or "" for any other.
func (a Access) Password(login string) string {
	switch login {
	case embedded.Writer:
		return a.WriterPassword
	case embedded.Reader:
		return a.ReaderPassword
	case embedded.Viewer:
		return a.ViewerPassword
	}
	return ""
}

// loadAccess returns the zero Access if no engine has run in dir.
func loadAccess(dir string) (Access, error) {
	var access Access
	if err := datadir.LoadJSON(filepath.Join(dir, accessFile), &access); err != nil {
		return Access{}, err
	}
	return access, nil
}

func (a Access) save(dir string) error { return datadir.SaveJSON(filepath.Join(dir, accessFile), a) }
