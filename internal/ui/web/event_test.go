package web

import (
	"html/template"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/query"
)

func TestAnOpenedEventShowsLettersAndNoTerminalCodes(t *testing.T) {
	const coloured, escaped = "\x1b[1;31mZürich\x1b[0m", `"\u001b[31mZ\u00fcrich\u001b[0m"`
	body := newEventBody(query.Event{Description: coloured, Attributes: mcpspan.Encode(map[string]any{
		mcpspan.Detail + "code":       `"caf\u00e9"`,
		mcpspan.Detail + "stdout":     `{"city": ` + escaped + `}`,
		mcpspan.Detail + "stderr":     coloured,
		mcpspan.Detail + "error":      coloured,
		mcpspan.Detail + "cities":     `[` + escaped + `]`,
		mcpspan.Detail + "tool_calls": `[{"tool_name":` + escaped + `,"args":[` + escaped + `],"error":` + escaped + `}]`,
		mcpspan.Detail + "artifacts":  `[{"name":` + escaped + `}]`,
		mcpspan.Displays:              `[{"mime_type":"text/plain","data":` + escaped + `},{"mime_type":"text/html","data":` + escaped + `}]`,
	})})
	site := &Site{}
	site.Handler()
	html, err := site.render(view{template: "event-body", data: eventData{visit: &visit{}, eventBody: body}})
	require.NoError(t, err)
	assert.Equal(t, 11, strings.Count(string(html), "Zürich"))
	assert.NotContains(t, string(html), "31m")
	assert.Contains(t, string(html), template.HTMLEscapeString(`"caf\u00e9"`), "code is shown as it was written")
}
