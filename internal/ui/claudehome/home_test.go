package claudehome_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolspan/toolspan/internal/base/testkit"
	"github.com/toolspan/toolspan/internal/process/redact"
	"github.com/toolspan/toolspan/internal/ui/claudehome"
)

// scratch is a user's home folder, with Claude Code's folder in it, and with only its own bin on the PATH.
type scratch struct {
	*claudehome.Home
	t    *testing.T
	user string
}

func newScratch(t *testing.T) *scratch {
	user := t.TempDir()
	t.Setenv("HOME", user)
	t.Setenv("PATH", filepath.Join(user, "bin"))
	return &scratch{Home: &claudehome.Home{Root: filepath.Join(user, ".claude"), Redactor: redact.Default()}, t: t, user: user}
}

// write makes a file, named from Claude Code's folder, and returns its path.
func (s *scratch) write(name, text string) string {
	path := filepath.Join(s.Root, name)
	require.NoError(s.t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(s.t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func (s *scratch) writeProgram(name, script string) {
	require.NoError(s.t, os.Chmod(s.write("../bin/"+name, "#!/bin/sh\n"+script), 0o700))
}

func (s *scratch) link(name, target string) {
	path := filepath.Join(s.Root, name)
	require.NoError(s.t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(s.t, os.Symlink(target, path))
}

func (s *scratch) read(path string) string {
	text, err := os.ReadFile(path)
	require.NoError(s.t, err)
	return string(text)
}

func TestFilesAreListedByKind(t *testing.T) {
	home := newScratch(t)
	assert.Equal(t, &claudehome.Inventory{}, home.List(t.Context()), "there is no folder yet")
	project := regexp.MustCompile(`[^a-zA-Z0-9]`).ReplaceAllString(filepath.Join(home.user, "code", "shop"), "-")
	for _, name := range []string{
		"projects/" + project + "/memory/MEMORY.md", "projects/p/memory/old/notes.md", "agent-memory/judge/MEMORY.md", "CLAUDE.md",
		"agents/team/a/b/judge.md", "agents/planner.md", "../dotfiles/linked.md", "skills/irrigation/SKILL.md",
		".credentials.json", "agents/notes.txt", "projects/p/session.md", "skills/irrigation/notes.md",
	} {
		home.write(name, "Words.")
	}
	home.link("agents/mine", filepath.Join(home.user, "dotfiles"))
	home.link("agents/team/circle", filepath.Join(home.Root, "agents"))
	home.link("agents/broken.md", filepath.Join(home.user, "gone.md"))
	var listed []string
	for _, group := range home.List(t.Context()).Groups {
		for _, path := range group.Paths {
			file := home.Describe(path)
			listed = append(listed, group.Name+": "+file.Within+"/"+file.Name)
			assert.Equal(t, file.Name == "broken", file.Problem != "", path)
		}
	}
	assert.Equal(t, []string{
		"Agents: /broken", "Agents: mine/linked", "Agents: /planner", "Agents: team/a/b/judge", "Rules: /CLAUDE", "Skills: /irrigation",
		"Memory: judge/MEMORY", "Memory: code-shop/MEMORY", "Memory: p/old/notes",
	}, listed)
}

func TestAFileIsDescribedByItsFrontMatterOrItsFirstLine(t *testing.T) {
	const front = "---\nname: Judge\ndescription: Judges.\nmodel: haiku\n---\nBody.\n"
	described := claudehome.Entry{Name: "Judge", Description: "Judges.", Model: "haiku"}
	for _, c := range []struct {
		name, text string
		want       claudehome.Entry
	}{
		{name: "front matter", text: front, want: described},
		{name: "from Windows", text: "\uFEFF" + strings.ReplaceAll(front, "\n", "\r\n"), want: described},
		{name: "a heading", text: "\n## Title\nBody.\n", want: claudehome.Entry{Name: "a", Description: "Title"}},
		{name: "spaces after the rules", text: strings.ReplaceAll(front, "\n", " \n"), want: described},
		{name: "a folded description", text: strings.Replace(front, "Judges.", ">\n  Judges.\n", 1), want: described},
		{name: "quotes", text: strings.Replace(front, "name: Judge", `"name": 'Judge' # a remark`, 1), want: described},
		{name: "empty front matter", text: "---\n---\nBody.\n", want: claudehome.Entry{Name: "a", Description: "Body."}},
		{
			name: "a colon",
			text: strings.Replace(front, "Judges.", `Use it: often.\n<example>`+"\nuser: \"Judge\" it\n</example>", 1),
			want: claudehome.Entry{Name: "Judge", Description: "Use it: often. <example>", Model: "haiku"},
		},
		{name: "a rule further down", text: "name: b\n---\nBody.\n", want: claudehome.Entry{Name: "a", Description: "name: b"}},
		{name: "nothing", text: "", want: claudehome.Entry{Name: "a"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			home := newScratch(t)
			c.want.Path = "agents/a.md"
			c.want.Modified = time.Unix(1_700_000_000, 0)
			require.NoError(t, os.Chtimes(home.write(c.want.Path, c.text), time.Time{}, c.want.Modified))
			file, err := home.Read(c.want.Path, false)
			require.NoError(t, err)
			assert.Equal(t, c.want, file.Entry)
		})
	}
}

func TestOnlyAnAgentBeingEditedIsUnredacted(t *testing.T) {
	home := newScratch(t)
	secret := testkit.Token(1)
	for _, c := range []struct {
		name             string
		toEdit, editable bool
	}{
		{name: "agents/judge.md", toEdit: true, editable: true},
		{name: "agents/judge.md"},
		{name: "CLAUDE.md", toEdit: true},
	} {
		home.write(c.name, "Use "+secret)
		file, err := home.Read(c.name, c.toEdit)
		require.NoError(t, err)
		assert.Equal(t, c.editable, strings.Contains(file.Text, secret), "%+v", c)
		assert.Equal(t, c.editable, file.Version != "", "%+v", c)
		assert.NotContains(t, file.Description, secret)
	}
}

func TestOnlyListedMarkdownIsRead(t *testing.T) {
	home := newScratch(t)
	home.link("agents/linked.md", home.write("../dotfiles/agent.md", "Linked."))
	file, err := home.Read("agents/linked.md", false)
	require.NoError(t, err)
	assert.Equal(t, "Linked.", file.Text)

	home.link("agents/key.md", home.write(".credentials.json", "{}"))
	home.write("private.md", "Private.")
	home.write(`agents/..\private.md`, "On Windows this name leads out of the folder.")
	home.write("agents/folder.md/inner.md", "")
	home.write("agents/large.md", strings.Repeat("a", 1<<20+1))
	for _, name := range []string{
		".credentials.json", "agents/key.md", "private.md", "agents/../private.md", `agents/..\private.md`,
		"agents/folder.md", "agents/large.md", "agents/missing.md",
	} {
		_, err := home.Read(name, false)
		assert.ErrorContains(t, err, "not one of Claude Code's Markdown files", name)
	}
}

func TestSavingAnAgentKeepsItsFormAndMode(t *testing.T) {
	for old, want := range map[string]string{
		"Kept.\n":               "New.\nKept.\n",
		"Kept.":                 "New.\nKept.",
		"\r\nKept.\r\n":         "New.\r\n\r\nKept.\r\n",
		"\uFEFFKept.\r\n":       "\uFEFFNew.\r\nKept.\r\n",
		"a\nb\r\na\r\nc\rd\n\n": "New.\na\nb\r\na\r\nc\rd\n\n",
	} {
		home := newScratch(t)
		path := home.write("agents/judge.md", old)
		require.NoError(t, os.Chmod(path, 0o664))
		opened, err := home.Read("agents/judge.md", true)
		require.NoError(t, err)
		sent := strings.NewReplacer("\r\n", "\r\n", "\r", "\r\n", "\n", "\r\n").Replace(opened.Text)

		require.NoError(t, home.SaveAgent("agents/judge.md", opened.Version, sent))
		assert.Equal(t, old, home.read(path))
		for range 2 {
			require.NoError(t, home.SaveAgent("agents/judge.md", opened.Version, "New.\r\n"+sent))
			assert.Equal(t, want, home.read(path))
		}
		info, err := os.Stat(path)
		require.NoError(t, err)
		assert.Equal(t, os.FileMode(0o664), info.Mode())
		files, err := os.ReadDir(filepath.Dir(path))
		require.NoError(t, err)
		assert.Len(t, files, 1, "a draft was left behind")
	}
}

func TestWhatABrowserWouldDamageIsShownButNotEdited(t *testing.T) {
	home := newScratch(t)
	for content, shown := range map[string]string{"Z\xfcrich": "Z\uFFFDrich", "\xff\xfeZ\x00\xfc\x00": "Zü"} {
		home.write("agents/judge.md", content)
		file, err := home.Read("agents/judge.md", false)
		require.NoError(t, err)
		assert.Equal(t, shown, file.Text)
		_, err = home.Read("agents/judge.md", true)
		assert.ErrorContains(t, err, "not UTF-8")
	}
}

func TestOnlyOneOfSeveralSavesOfAVersionSucceeds(t *testing.T) {
	home := newScratch(t)
	path := home.write("agents/judge.md", "Old.")
	opened, err := home.Read("agents/judge.md", true)
	require.NoError(t, err)
	texts := []string{"a", "b", "c", "d"}
	refusals := make([]error, len(texts))
	var saves sync.WaitGroup
	for i, text := range texts {
		saves.Go(func() { refusals[i] = home.SaveAgent("agents/judge.md", opened.Version, text) })
	}
	saves.Wait()
	for i, text := range texts {
		assert.Equal(t, text == home.read(path), refusals[i] == nil, text)
	}
}

func TestSavingRefusesAllButAnUnchangedAgent(t *testing.T) {
	home := newScratch(t)
	agent := home.write("agents/judge.md", "Old.")
	rules := home.write("CLAUDE.md", "Old.")
	home.link("agents/link.md", rules)
	home.link("agents/out", home.Root)
	opened, err := home.Read("agents/judge.md", true)
	require.NoError(t, err)

	for _, c := range []struct{ name, problem string }{
		{name: "CLAUDE.md", problem: "only an agent's file"},
		{name: "agents/../CLAUDE.md", problem: "only an agent's file"},
		{name: "agents/link.md", problem: "is a link"},
		{name: "agents/out/CLAUDE.md", problem: "is a link"},
		{name: "agents/new.md", problem: "is missing"},
	} {
		assert.ErrorContains(t, home.SaveAgent(c.name, opened.Version, "New."), c.problem, c.name)
	}
	assert.ErrorContains(t, home.SaveAgent("agents/judge.md", opened.Version, strings.Repeat("a", 1<<20+1)), "at most 1 MiB")
	home.write("agents/judge.md", "Someone else's.")
	assert.ErrorContains(t, home.SaveAgent("agents/judge.md", opened.Version, "New."), "has changed")
	assert.Equal(t, "Someone else's.", home.read(agent))
	assert.Equal(t, "Old.", home.read(rules))
}
