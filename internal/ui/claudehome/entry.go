package claudehome

import (
	"cmp"
	"path"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

// Entry is one file, with what its front matter says.
type Entry struct {
	// Path is relative to the root, with forward slashes.
	Path                     string
	Name, Description, Model string
	Modified                 time.Time
}

type frontMatter struct{ Name, Description, Model string }

// describe makes a file's entry. Where the front matter is silent, the file's name and first line stand in.
func describe(name, text string, modified time.Time) Entry {
	front, body := splitFrontMatter(text)
	// A skill is named for its folder.
	fileName := path.Base(strings.TrimSuffix(name, "/SKILL.md"))
	firstLine, _, _ := strings.Cut(strings.TrimLeft(body, "#\n "), "\n")
	return Entry{
		Path:        name,
		Name:        cmp.Or(front.Name, strings.TrimSuffix(fileName, ".md")),
		Description: cmp.Or(front.Description, firstLine),
		Model:       front.Model,
		Modified:    modified,
	}
}

func splitFrontMatter(text string) (front frontMatter, body string) {
	text = strings.ReplaceAll(text, "\r\n", "\n")
	rest, opened := strings.CutPrefix(text, "---\n")
	matter, body, closed := strings.Cut(rest, "\n---")
	if !opened || !closed {
		return frontMatter{}, text
	}
	_ = yaml.Unmarshal([]byte(matter), &front) // A file with bad front matter is still listed, by its name.
	return front, body
}
