package web

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/toolspan/toolspan/internal/query"
	"github.com/toolspan/toolspan/internal/ui/claudehome"
)

// homeRows is the length of a page of files. Most people's agents fit on one.
const homeRows = 200

// homeData is Claude Code's folder: one File, its Editor, or the Home with its Groups of files and its agents' Memories.
type homeData struct {
	File     *claudehome.File
	Editable bool
	Editor   *editor
	Home     *claudehome.Inventory
	Groups   []fileGroup
	Memories listing[memoryChange]
}

// fileGroup is the files of one kind.
type fileGroup struct {
	Name  string
	Files listing[claudehome.Entry]
}

// memoryChange is a version of a memory, with how it differs from the one before.
type memoryChange struct {
	query.Memory
	Diff string
}

func readHome(ctx context.Context, v *visit) (homeData, error) {
	if path := v.Query.Get("file"); path != "" {
		return readHomeFile(v, path)
	}
	memories, err := readPage(v.namedList("changes", panelRows), func(page query.Page) ([]query.Memory, error) {
		return v.reader.MemoryChanges(ctx, page)
	})
	if err != nil {
		return homeData{}, err
	}
	d := homeData{Home: v.site.Home.List(ctx), Memories: mapRows(memories, newMemoryChange)}
	for _, group := range d.Home.Groups {
		paths := cutPage(v.namedList(strings.ToLower(group.Name), homeRows), group.Paths)
		d.Groups = append(d.Groups, fileGroup{Name: group.Name, Files: mapRows(paths, v.site.Home.Describe)})
	}
	return d, nil
}

func readHomeFile(v *visit, path string) (homeData, error) {
	file, err := v.site.Home.Read(path, v.site.AllowEdit && v.Is("edit", "1"))
	if err != nil {
		return homeData{}, statusError{status: http.StatusNotFound, error: err}
	}
	if file.Version == "" {
		return homeData{File: file, Editable: v.site.AllowEdit && claudehome.IsAgent(path)}, nil
	}
	opened, err := openEditor(v, file)
	return homeData{Editor: opened}, err
}

func newMemoryChange(version query.Memory) memoryChange {
	return memoryChange{Memory: version, Diff: bareDiff(plain(version.Before), plain(version.Text))}
}

// bareDiff is a unified diff without its headers.
func bareDiff(before, after string) string {
	const fileHeaders = 2
	// Both texts get a last line break, or the diff would remark on its absence. An empty one stays empty.
	unified := udiff.Unified("", "", strings.TrimLeft(before+"\n", "\n"), after+"\n")
	lines := strings.Split(unified, "\n")
	lines = lines[min(len(lines), fileHeaders):]
	lines = slices.DeleteFunc(lines, func(line string) bool { return strings.HasPrefix(line, "@@") })
	return strings.TrimSuffix(strings.Join(lines, "\n"), "\n")
}
