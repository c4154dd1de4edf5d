package claudehome

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

const maxFile = 1 << 20

// File is one file's text.
type File struct {
	Entry
	Text string
	// Version is set if Text is as it is on disk, for editing. Otherwise Text is redacted.
	Version string
}

// IsAgent reports whether a path under the root is an agent's file.
func IsAgent(name string) bool { return kindOf(name) == "Agents" }

func version(text []byte) string { return fmt.Sprintf("%x", sha256.Sum256(text)) }

// Read reads one of the listed files. Only an agent's is ever given for editing.
func (h *Home) Read(name string, toEdit bool) (*File, error) {
	path := filepath.Join(h.Root, filepath.FromSlash(name))
	// People link these in from their dotfiles, but a link to anything other than Markdown could show a key.
	target, err := filepath.EvalSymlinks(path)
	info, _ := os.Stat(target)
	if kindOf(name) == "" || err != nil || filepath.Ext(target) != ".md" || info == nil || !info.Mode().IsRegular() || info.Size() > maxFile {
		return nil, errors.New("that is not one of Claude Code's Markdown files, or it is larger than 1 MiB")
	}
	text, err := os.ReadFile(target)
	if err != nil {
		return nil, err
	}
	file := &File{Text: h.Redactor.Whole(string(text), maxFile)}
	file.Entry = describe(name, file.Text)
	if file.Modified = info.ModTime(); toEdit && IsAgent(name) {
		file.Text, file.Version = string(text), version(text)
	}
	return file, nil
}

// SaveAgent replaces an agent's file in one step, if it is still the version that was edited. It never writes outside the agents folder.
func (h *Home) SaveAgent(name, editedVersion, text string) error {
	if !IsAgent(name) || len(text) > maxFile {
		return errors.New("only an agent's file, of at most 1 MiB, can be edited")
	}
	folder, err := os.OpenRoot(filepath.Join(h.Root, "agents"))
	if err != nil {
		return err
	}
	defer folder.Close()
	name = filepath.FromSlash(strings.TrimPrefix(name, "agents/"))
	info, err := folder.Lstat(name)
	if err != nil || !info.Mode().IsRegular() {
		return errors.New("that file is missing, or is a link; edit it where it is kept")
	}
	old, err := folder.ReadFile(name)
	if err != nil || version(old) != editedVersion {
		return errors.New("the file has changed since you opened it; go back, copy your text, and open it again")
	}
	// A browser sends every line with CRLF.
	if !strings.Contains(string(old), "\r\n") {
		text = strings.ReplaceAll(text, "\r\n", "\n")
	}
	draft := name + "." + rand.Text()[:8] + ".tmp"
	file, err := folder.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	defer folder.Remove(draft) //nolint:errcheck // it is gone after the rename
	_, err = file.WriteString(text)
	if err = errors.Join(err, file.Chmod(info.Mode().Perm()), file.Sync(), file.Close()); err != nil {
		return err
	}
	return folder.Rename(draft, name)
}
