package web

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/net/html"
)

// reader is an admin in a time zone, who follows links and redirects.
type reader struct {
	*testing.T
	site http.Handler
	zone string
}

// element is a part of a page, or nothing.
type element struct{ *html.Node }

// open returns a page, and its address after any redirect.
func (r reader) open(path string) (page element, address string) {
	r.Helper()
	request := httptest.NewRequestWithContext(r.Context(), http.MethodGet, "http://127.0.0.1"+path, nil)
	request.AddCookie(&http.Cookie{Name: "toolspan_zone", Value: url.QueryEscape(r.zone)})
	signIn(request, admin)
	response := httptest.NewRecorder()
	r.site.ServeHTTP(response, request)
	if response.Code == http.StatusSeeOther {
		return r.open(response.Header().Get("Location"))
	}
	require.Equal(r, http.StatusOK, response.Code, "%s: %s", path, response.Body)
	root, err := html.Parse(response.Body)
	require.NoError(r, err)
	return element{root}, path
}

func (r reader) page(path string) element {
	r.Helper()
	page, _ := r.open(path)
	return page
}

// walk returns what a function finds on a page and on all those that follow it in the part that a selector names.
func (r reader) walk(path, pagerIn string, find func(element) []string) (found []string) {
	for path != "" {
		page := r.page(path)
		found = append(found, find(page)...)
		part := page.one(pagerIn)
		if part.is("table") { // A table's pager follows it, in its panel.
			part = part.within("section")
		}
		path = part.one("[next]").get("href")
	}
	return found
}

func (e element) get(name string) string {
	if e.Node == nil {
		return ""
	}
	for _, attribute := range e.Attr {
		if attribute.Key == name {
			return attribute.Val
		}
	}
	return ""
}

// is takes a selector: a tag, #id, .class or [rel].
func (e element) is(selector string) bool {
	switch selector[0] {
	case '#':
		return e.get("id") == selector[1:]
	case '.':
		return slices.Contains(strings.Fields(e.get("class")), selector[1:])
	case '[':
		return e.get("rel") == strings.Trim(selector, "[]")
	}
	return e.Type == html.ElementNode && e.Data == selector
}

func (e element) all(selector string) (found []element) {
	if e.Node == nil {
		return nil
	}
	for node := range e.Descendants() {
		if (element{node}).is(selector) {
			found = append(found, element{node})
		}
	}
	return found
}

func (e element) one(selector string) element { return append(e.all(selector), element{})[0] }

// within returns the nearest element around this one that a selector names.
func (e element) within(selector string) element {
	for node := range e.Ancestors() {
		if (element{node}).is(selector) {
			return element{node}
		}
	}
	return element{}
}

func (e element) text() string {
	if e.Node == nil {
		return ""
	}
	var text strings.Builder
	for node := range e.Descendants() {
		if node.Type == html.TextNode {
			text.WriteString(node.Data)
		}
	}
	return strings.Join(strings.Fields(text.String()), " ")
}

func texts(elements []element) (found []string) {
	for _, e := range elements {
		found = append(found, e.text())
	}
	return found
}
