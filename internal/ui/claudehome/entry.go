package claudehome

import (
	"cmp"
	"os"
	"path"
	"regexp"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

// Entry is one file, with what its front matter says.
type Entry struct {
	// Path is relative to the root, with forward slashes.
	Path                     string
	Name, Description, Model string
	// Within is the project or agent that a memory belongs to, or the folder that another file is nested in.
	Within   string
	Modified time.Time
	// Problem says why the file cannot be read, if so.
	Problem string
}

var (
	frontMatter = regexp.MustCompile(`(?sm)\A\s*---[ \t]*\n(.*?)^---[ \t]*$`)
	// fieldStart is the beginning of a line on which a field of the front matter starts.
	fieldStart = regexp.MustCompile(`(?m)^["']?([\w-]+)["']?[ \t]*:`)
	// notAlphanumeric is what Claude Code replaces with a dash when it names a project's folder for the project's path.
	notAlphanumeric = regexp.MustCompile(`[^a-zA-Z0-9]`)
)

// Describe returns the entry of one of a Group's paths.
func (h *Home) Describe(name string) Entry {
	file, err := h.Read(name, false)
	if err != nil {
		entry := describe(name, "", time.Time{})
		entry.Problem = err.Error()
		return entry
	}
	return file.Entry
}

// describe makes a file's entry. Where the front matter is silent, the file's name and first line stand in.
func describe(name, text string, modified time.Time) Entry {
	fields, body := splitFrontMatter(text)
	// A skill is named for its folder.
	stem := strings.TrimSuffix(strings.TrimSuffix(name, "/SKILL.md"), ".md")
	firstLine, _, _ := strings.Cut(strings.TrimLeft(body, "#\n\t "), "\n")
	return Entry{
		Path:        name,
		Name:        cmp.Or(fields["name"], path.Base(stem)),
		Description: cmp.Or(fields["description"], strings.TrimSpace(firstLine)),
		Model:       fields["model"],
		Within:      within(stem),
		Modified:    modified,
	}
}

func within(name string) string {
	top, folder, _ := strings.Cut(path.Dir(name), "/")
	if top != "projects" {
		return folder
	}
	project, rest, _ := strings.Cut(folder, "/memory")
	// Most projects' names start alike, with the home folder.
	if home, err := os.UserHomeDir(); err == nil {
		project = strings.TrimPrefix(project, notAlphanumeric.ReplaceAllString(home, "-")+"-")
	}
	return project + rest
}

// splitFrontMatter reads each field by itself. Claude Code writes and accepts descriptions that are not YAML,
// such as those with a colon, and one of these must not take the other fields with it.
func splitFrontMatter(text string) (fields map[string]string, body string) {
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	found := frontMatter.FindStringSubmatch(text)
	if found == nil {
		return nil, text
	}
	matter := found[1]
	fields = map[string]string{}
	starts := fieldStart.FindAllStringSubmatchIndex(matter, -1)
	for i, start := range starts {
		end := len(matter)
		if i+1 < len(starts) {
			end = starts[i+1][0]
		}
		key := matter[start[2]:start[3]]
		fields[key] = cmp.Or(fields[key], fieldValue(matter[start[1]:end]))
	}
	return fields, text[len(found[0]):]
}

// fieldValue reads what follows a key's colon as YAML, or else as it stands.
func fieldValue(written string) string {
	var field struct{ Value string }
	if err := yaml.Unmarshal([]byte("value: "+written), &field); err != nil {
		field.Value = strings.ReplaceAll(written, `\n`, " ")
	}
	return strings.Join(strings.Fields(field.Value), " ")
}
