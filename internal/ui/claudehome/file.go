package claudehome

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

const maxFileSize = 1 << 20

var errNotListed = errors.New("that is not one of Claude Code's Markdown files, or it is larger than 1 MiB")

// File is one file's text.
type File struct {
	Entry
	Text string
	// Version is set if Text is as it is on disk, for editing. Otherwise Text is redacted.
	Version string
}

// IsAgent reports whether a path under the root is an agent's file.
func IsAgent(name string) bool { return kindOf(name) == agentsKind }

func versionOf(text []byte) string { return fmt.Sprintf("%x", sha256.Sum256(text)) }

// Read reads one of the files that List can show, by its Entry.Path.
// The text is redacted, unless it is asked for toEdit and the file is an agent's.
func (h *Home) Read(name string, toEdit bool) (*File, error) {
	if kindOf(name) == "" {
		return nil, errNotListed
	}
	// People link these files in from their dotfiles, but a link to anything other than Markdown could show a key.
	target, err := filepath.EvalSymlinks(filepath.Join(h.Root, filepath.FromSlash(name)))
	if err != nil || filepath.Ext(target) != ".md" {
		return nil, errNotListed
	}
	info, err := os.Stat(target)
	if err != nil || !info.Mode().IsRegular() || info.Size() > maxFileSize {
		return nil, errNotListed
	}
	text, err := os.ReadFile(target)
	if err != nil {
		return nil, err
	}
	redacted := h.Redactor.Whole(string(text), maxFileSize)
	entry := describe(name, redacted, info.ModTime())
	if toEdit && IsAgent(name) {
		return &File{Entry: entry, Text: string(text), Version: versionOf(text)}, nil
	}
	return &File{Entry: entry, Text: redacted}, nil
}

// SaveAgent replaces an agent's file in one step, if it still has the File.Version that was edited.
// It never writes outside the agents folder.
func (h *Home) SaveAgent(name, editedVersion, text string) error {
	if !IsAgent(name) || len(text) > maxFileSize {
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
	if err != nil || versionOf(old) != editedVersion {
		return errors.New("the file has changed since you opened it; go back, copy your text, and open it again")
	}
	// A browser sends every line with CRLF, but the file should keep the line ends that it had.
	if !strings.Contains(string(old), "\r\n") {
		text = strings.ReplaceAll(text, "\r\n", "\n")
	}
	return replaceFile(folder, name, text, info.Mode().Perm())
}

// replaceFile writes a draft and renames it, so that Claude Code never reads half a file.
func replaceFile(folder *os.Root, name, text string, mode fs.FileMode) error {
	draftName := name + "." + rand.Text()[:8] + ".tmp"
	draft, err := folder.OpenFile(draftName, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	defer folder.Remove(draftName) //nolint:errcheck // After the rename there is nothing to remove.
	defer draft.Close()
	if _, err := draft.WriteString(text); err != nil {
		return err
	}
	// The umask may have taken bits from the mode.
	if err := draft.Chmod(mode); err != nil {
		return err
	}
	if err := draft.Sync(); err != nil {
		return err
	}
	if err := draft.Close(); err != nil {
		return err
	}
	return folder.Rename(draftName, name)
}
