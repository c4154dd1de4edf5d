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

const (
	// Of the last memoryVersions, at most mostMemoryChanges are shown.
	memoryVersions    = 500
	mostMemoryChanges = 50
)

// homeData is Claude Code's folder: one File, its Editor, or the Home with its agents' Memories.
type homeData struct {
	File     *claudehome.File
	Editable bool
	Editor   *editor
	Home     *claudehome.Inventory
	Memories []memoryChange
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
	versions, err := v.reader.Memories(ctx, memoryVersions)
	if err != nil {
		return homeData{}, err
	}
	return homeData{Home: v.site.Home.List(ctx), Memories: memoryChanges(versions)}, nil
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

// memoryChanges takes versions from the newest on, and returns those that differ from the one before.
func memoryChanges(versions []query.Memory) []memoryChange {
	var changes []memoryChange
	for i, version := range versions {
		older := versions[i+1:]
		before := ""
		if at := slices.IndexFunc(older, func(m query.Memory) bool { return m.Agent == version.Agent && m.Name == version.Name }); at >= 0 {
			before = older[at].Text
		}
		if before != version.Text && len(changes) < mostMemoryChanges {
			changes = append(changes, memoryChange{Memory: version, Diff: bareDiff(before, version.Text)})
		}
	}
	return changes
}

// bareDiff is a unified diff without its headers.
func bareDiff(before, after string) string {
	const fileHeaders = 2
	// Both texts get a last line break, or the diff would remark on its absence. An empty one stays empty.
	unified := udiff.Unified("", "", strings.TrimLeft(before+"\n", "\n"), after+"\n")
	lines := strings.Split(unified, "\n")
	lines = lines[min(len(lines), fileHeaders):]
	lines = slices.DeleteFunc(lines, func(line string) bool { return strings.HasPrefix(line, "@@") })
	return strings.TrimSpace(strings.Join(lines, "\n"))
}
