package claudehome

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"unicode/utf8"
)

const byteOrderMark = "\uFEFF"

// ErrChanged refuses a save that would undo someone else's change.
var ErrChanged = errors.New("the file has changed since you opened it")

var errNotUTF8 = errors.New("that file is not UTF-8 text, so a browser would damage it; edit it elsewhere")

// textLine is a line, and its end if it has one.
var textLine = regexp.MustCompile(`([^\r\n]*)(\r\n|\r|\n|$)`)

func versionOf(content []byte) string { return fmt.Sprintf("%x", sha256.Sum256(content)) }

// survivesAForm reports whether a browser would send back all of a file's letters.
func survivesAForm(content []byte) bool {
	return utf8.Valid(content) && !bytes.ContainsRune(content, 0)
}

// SaveAgent replaces an agent's file in one step, if it still has the File.Version that was edited.
// Saving what the file already holds succeeds, so a save can be repeated. It never writes outside the agents folder.
func (h *Home) SaveAgent(name, editedVersion, text string) error {
	if !IsAgent(name) {
		return errors.New("only an agent's file can be edited")
	}
	h.saving.Lock()
	defer h.saving.Unlock()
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
	if err != nil {
		return err
	}
	text = inFormOf(string(old), text)
	switch {
	case text == string(old):
		return nil
	case versionOf(old) != editedVersion:
		return ErrChanged
	case len(text) > maxFileSize:
		return errors.New("an agent's file can have at most 1 MiB")
	}
	return replaceFile(folder, name, text, info.Mode().Perm())
}

// inFormOf gives a text the byte order mark and the line ends of the old one, since a browser ends every line with CRLF.
// A line that was there before keeps its own end, and a new one takes the usual one.
func inFormOf(old, text string) string {
	var out strings.Builder
	old, marked := strings.CutPrefix(old, byteOrderMark)
	if marked {
		out.WriteString(byteOrderMark)
	}
	usualEnd := "\n"
	if 2*strings.Count(old, "\r\n") > strings.Count(old, "\n") {
		usualEnd = "\r\n"
	}
	oldEnds := map[string][]string{}
	for _, line := range textLine.FindAllStringSubmatch(old, -1) {
		if words, end := line[1], line[2]; end != "" {
			oldEnds[words] = append(oldEnds[words], end)
		}
	}
	for _, line := range textLine.FindAllStringSubmatch(text, -1) {
		words, ended := line[1], line[2] != ""
		out.WriteString(words)
		if ends := oldEnds[words]; ended && len(ends) > 0 {
			out.WriteString(ends[0])
			oldEnds[words] = ends[1:]
		} else if ended {
			out.WriteString(usualEnd)
		}
	}
	return out.String()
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
