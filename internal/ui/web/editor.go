package web

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/toolspan/toolspan/internal/ui/claudehome"
)

// editor is the form in which an agent's file is edited.
type editor struct {
	// Version is that of the file which a save of Text may replace.
	Path, Version, Text string
	// Outdated means that the file has changed since the form was first opened.
	Outdated bool
	// Refusal says why Text was not saved. If the file had changed, Theirs is set, and Diff leads from it to Text.
	Refusal string
	Theirs  *claudehome.File
	Diff    string
}

// Address is where the file is shown.
func (e *editor) Address() string {
	return address("/analytics", "tab", "system", "part", "claude", "file", e.Path)
}

// openEditor keeps the version in the address. After Back or a reload, a browser fetches the form anew and then puts
// the old text into it. A version that came with the form would let that text replace a file that it was not made from.
func openEditor(v *visit, file *claudehome.File) (*editor, error) {
	opened := v.Query.Get("version")
	if opened == "" {
		return nil, movedTo(v.With("version", file.Version))
	}
	return &editor{Path: file.Path, Version: opened, Text: file.Text, Outdated: opened != file.Version}, nil
}

type refusedSave struct {
	*visit
	Editor *editor
}

// saveAgent writes the agent's file that a form holds, and sends the browser to it. If it cannot, it gives the form back.
func saveAgent(_ context.Context, w http.ResponseWriter, v *visit) error {
	form := v.request.PostFormValue
	sent := &editor{Path: form("file"), Version: form("version"), Text: form("text")}
	if !v.Local() || !v.site.AllowEdit {
		return v.giveBack(w, http.StatusForbidden, sent, "Editing is off. Start toolspan serve with --allow-edit")
	}
	if !v.request.PostForm.Has("text") {
		return refusal(http.StatusBadRequest, "The form has no text, or far too much. Go back to it.")
	}
	err := v.site.Home.SaveAgent(sent.Path, sent.Version, sent.Text)
	if errors.Is(err, claudehome.ErrChanged) {
		sent.compareWithFile(v.site.Home)
	}
	if err != nil {
		return v.giveBack(w, http.StatusConflict, sent, err.Error())
	}
	http.Redirect(w, v.request, sent.Address(), http.StatusSeeOther)
	return nil
}

// compareWithFile shows the file as it is now. Only one that has been shown may be replaced by the next save.
func (e *editor) compareWithFile(home *claudehome.Home) {
	theirs, err := home.Read(e.Path, true)
	if err != nil {
		return
	}
	unixLines := strings.NewReplacer("\r\n", "\n").Replace
	e.Theirs = theirs
	e.Version = theirs.Version
	e.Diff = bareDiff(unixLines(theirs.Text), unixLines(e.Text))
}

// giveBack needs no store, so that nothing can come between a person and what they have typed.
func (v *visit) giveBack(w http.ResponseWriter, status int, sent *editor, reason string) error {
	v.Page = "analytics"
	v.Title = "Not saved"
	sent.Refusal = reason
	return v.site.send(w, status, view{template: "refused-save", data: refusedSave{visit: v, Editor: sent}})
}
