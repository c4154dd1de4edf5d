package e2e

import (
	"fmt"
	"os"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// typeAtTheEnd uses keys, since a browser restores only what a person has typed.
func (b *browser) typeAtTheEnd(text string) *browser {
	b.eval(`(area => (area.focus(), area.selectionStart = area.value.length))(document.querySelector("textarea"))`)
	b.do(chromedp.KeyEvent(text))
	return b
}

// travel runs a statement that leaves the page, and waits for a page that a selector matches.
func (b *browser) travel(statement, selector string) *browser {
	b.eval(statement)
	arrived := fmt.Sprintf(`!!document.querySelector(%q) && document.readyState`, selector)
	b.until(selector, func() bool { return b.eval(arrived) == "complete" })
	return b
}

func TestTheEditorLosesNeitherText(t *testing.T) {
	w := parallel(t)
	const name, typed = ".claude/agents/judge.md", `document.querySelector("textarea").value`
	agent := w.write(name, "\uFEFF\r\nOld.\r\n")
	b := w.open(w.serve("--allow-edit").process).visit("/analytics?tab=system&part=claude&file=agents/judge.md")

	b.follow("#edit").typeAtTheEnd("Mine.").follow("#save").sees("#file", "Old. Mine.")
	assert.Equal(t, "\uFEFF\r\nOld.\r\nMine.", w.read(agent))

	w.write(name, "Theirs.\n")
	b.travel("history.back()", "textarea")
	b.until("the restored text", func() bool { return b.eval(typed) == "\nOld.\nMine." })
	b.follow("#save").sees("#refusal", "has changed").sees("#file", "^Theirs.$").sees(".diff", `-Theirs.*\+Mine`)
	assert.Equal(t, "Theirs.\n", w.read(agent))
	assert.Equal(t, "\nOld.\nMine.", b.eval(typed))

	w.write(name, "Theirs again.\n")
	b.typeAtTheEnd(" Both.").follow("#save").sees("#file", "^Theirs again.$")
	b.follow("#save").sees("#edit", "Edit")
	assert.Equal(t, "\nOld.\nMine. Both.", w.read(agent))

	// In a double click, the first save arrives and only the second one's answer is shown.
	b.follow("#edit").typeAtTheEnd(" Twice.")
	b.eval(`fetch("/agent", {method: "POST", body: new URLSearchParams(new FormData(document.querySelector("main form")))})`)
	b.until("the first save", func() bool { return w.read(agent) == "\nOld.\nMine. Both. Twice." })
	b.follow("#save").sees("#edit", "Edit")

	b.follow("#edit").typeAtTheEnd(" Kept.")
	require.NoError(t, os.Remove(agent))
	b.follow("#save").sees("#refusal", "is missing")
	assert.Equal(t, "\nOld.\nMine. Both. Twice. Kept.", b.eval(typed))
}
