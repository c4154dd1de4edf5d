package claudehome

import (
	"errors"
	"os"
	"path/filepath"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxFileSize = 1 << 20

var errNotListed = errors.New("that is not one of Claude Code's Markdown files, or it is larger than 1 MiB")

// File is one file's text.
type File struct {
	Entry
	Text string
	// Version is set if Text is as it is on disk but for a byte order mark, for editing. Otherwise Text is redacted.
	Version string
}

// IsAgent reports whether a path under the root is an agent's file.
func IsAgent(name string) bool { return kindOf(name) == agentsKind }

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
	text, content, err := readText(target)
	if err != nil {
		return nil, err
	}
	redacted := h.Redactor.Whole(text, len(text))
	entry := describe(name, redacted, info.ModTime())
	if !toEdit || !IsAgent(name) {
		return &File{Entry: entry, Text: redacted}, nil
	}
	if !survivesAForm(content) {
		return nil, errNotUTF8
	}
	return &File{Entry: entry, Text: text, Version: versionOf(content)}, nil
}

// readText returns a file's text in UTF-8 and without a byte order mark, and its bytes.
func readText(path string) (text string, content []byte, err error) {
	content, err = os.ReadFile(path)
	if err != nil {
		return "", nil, err
	}
	text, _, err = transform.String(unicode.BOMOverride(unicode.UTF8.NewDecoder()), string(content))
	return text, content, err
}
