package web

import (
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/query"
)

// Wherever a function here takes changes, they are pairs of a parameter's name and its value. An empty value removes the parameter.

// address returns a path with parameters.
func address(path string, changes ...string) string { return changed(path, url.Values{}, changes) }

// changed applies changes to parameters, which it then owns, and returns them after a path.
func changed(path string, parameters url.Values, changes []string) string {
	for change := range slices.Chunk(changes, 2) {
		name, value := change[0], change[1]
		if value == "" {
			parameters.Del(name)
		} else {
			parameters.Set(name, value)
		}
	}
	maps.DeleteFunc(parameters, func(_ string, values []string) bool { return values[0] == "" }) // a form sends its blank fields
	return strings.TrimSuffix(path+"?"+parameters.Encode(), "?")
}

// With returns this page's address with some parameters changed, and each of its lists from the first row on.
func (v *visit) With(changes ...string) string {
	parameters := maps.Clone(v.Query)
	maps.DeleteFunc(parameters, func(name string, _ []string) bool {
		return name == cursorParameter || strings.HasSuffix(name, skipParameter)
	})
	return changed(v.request.URL.Path, parameters, changes)
}

// keeping is With, but leaves the lists where they are.
func (v *visit) keeping(changes ...string) string {
	return changed(v.request.URL.Path, maps.Clone(v.Query), changes)
}

// Link returns another page's address, with this one's range unless the changes give a start of their own.
func (v *visit) Link(path string, changes ...string) string {
	if slices.Contains(changes, "from") {
		return address(path, changes...)
	}
	kept := []string{"range", v.Query.Get("range"), "from", v.Query.Get("from"), "to", v.Query.Get("to")}
	return address(path, append(kept, changes...)...)
}

// ToolsOf returns the address of a server's tools.
func (v *visit) ToolsOf(server string) string { return v.Link("/tools", "server", quoted(server)) }

// ToolPage returns the address of a tool that is called by a method. The usual method may be left empty.
func (v *visit) ToolPage(server, tool, method string) string {
	if method == mcpspan.ToolsCall {
		method = ""
	}
	return v.Link("/tools", "server", quoted(server), "tool", quoted(tool), "method", method)
}

// Here is the address to come back to after a form.
func (v *visit) Here() string { return v.request.URL.RequestURI() }

// callAddress is a call's own page.
func callAddress(call query.Call) string {
	return address("/call", "id", call.SpanID, "at", stamp(call.Time.UTC()))
}

// at returns the time of the call or event that the URL names.
func (v *visit) at() (time.Time, error) {
	at, err := time.Parse(time.RFC3339Nano, v.Query.Get("at"))
	if err != nil {
		return time.Time{}, badRequest(err)
	}
	return at, nil
}
