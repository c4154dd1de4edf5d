package web

import (
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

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
	return strings.TrimSuffix(path+"?"+parameters.Encode(), "?")
}

// With returns this page's address with some parameters changed, from its first row on.
func (v *visit) With(changes ...string) string {
	return changed(v.request.URL.Path, maps.Clone(v.Query), append([]string{"before", "", "skip", ""}, changes...))
}

// Link returns another page's address, with this one's range unless the changes give a start of their own.
func (v *visit) Link(path string, changes ...string) string {
	if slices.Contains(changes, "from") {
		return address(path, changes...)
	}
	kept := []string{"range", v.Query.Get("range"), "from", v.Query.Get("from"), "to", v.Query.Get("to")}
	return address(path, append(kept, changes...)...)
}

// Calls returns the address of the calls in the range that is shown.
func (v *visit) Calls(changes ...string) string {
	return v.Link("/calls", append([]string{"range", v.Range}, changes...)...)
}

// ToolPage returns a tool's address. The parameter tool is always there, since its name may be empty.
func (v *visit) ToolPage(server, tool string) string {
	link := v.Link("/tools", "server", server, "method", v.Query.Get("method"))
	if !strings.Contains(link, "?") {
		link += "?"
	}
	return link + "&tool=" + url.QueryEscape(tool)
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

// skipping returns this page's address from a later row on.
func (v *visit) skipping(rows int) string { return v.With("skip", strconv.Itoa(rows)) }
