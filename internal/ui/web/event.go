package web

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/tidwall/gjson"

	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/query"
)

type eventData struct {
	*visit
	eventBody
}

// eventBody is an opened event.
type eventBody struct {
	Text string
	// Server and Instance are empty unless it is about one.
	Server, Instance string
	// Blocks are code and its output. Facts are all the details that have no other place.
	Blocks, Facts []namedText
	ToolCalls     []toolCall
	Displays      []display
	Files         []file
}

type namedText struct{ Name, Value string }

// toolCall is one that the event's code has made.
type toolCall struct {
	Name, Outcome, Arguments, Result string
	Millis                           *float64
}

// file has a Link only if it can be fetched from the web.
type file struct{ Name, About, Link string }

// details are an activity event's own fields, by name.
type details map[string]string

func detailsOf(event query.Event) details {
	found := details{}
	for key, value := range gjson.Parse(event.Attributes).Map() {
		if name, isDetail := strings.CutPrefix(key, mcpspan.Detail); isDetail {
			found[name] = value.String()
		}
	}
	return found
}

// take removes a detail and returns it, so that it is not shown twice.
func (d details) take(name string) string {
	value := d[name]
	delete(d, name)
	return value
}

// takeList is take for a JSON array.
func (d details) takeList(name string) []gjson.Result { return gjson.Parse(d.take(name)).Array() }

func newEventBody(event query.Event) eventBody {
	body := eventBody{Text: event.Description, Server: serverOf(event), Instance: attribute(event, mcpspan.ServerInstance).String()}
	rest := detailsOf(event)
	for _, name := range []string{"code", "stdout", "stderr", "error"} {
		if text := rest.take(name); text != "" {
			body.Blocks = append(body.Blocks, namedText{Name: strings.Replace(name, "error", "traceback", 1), Value: text})
		}
	}
	for _, call := range rest.takeList("tool_calls") {
		body.ToolCalls = append(body.ToolCalls, newToolCall(call))
	}
	downloads := attribute(event, mcpspan.Downloads).String()
	for _, name := range []string{"artifacts", "saved_files"} {
		for _, described := range rest.takeList(name) {
			body.Files = append(body.Files, newFile(described, downloads))
		}
	}
	if webLink(rest["remote_uri"]) != "" {
		link := rest.take("remote_uri")
		body.Files = append(body.Files, file{Name: link, Link: link})
	}
	for _, name := range slices.Sorted(maps.Keys(rest)) {
		body.Facts = append(body.Facts, namedText{Name: name, Value: rest[name]})
	}
	for _, output := range gjson.Parse(attribute(event, mcpspan.Displays).String()).Array() {
		body.Displays = append(body.Displays, newDisplay(output.Get("mime_type").Str, output.Get("data").Str, output.Get("dropped").Str))
	}
	return body
}

func newToolCall(described gjson.Result) toolCall {
	call := toolCall{
		Name:      described.Get("tool_name").String(),
		Outcome:   "ok",
		Arguments: described.Get("args").String(),
		Result:    cmp.Or(described.Get("error").String(), described.Get("result").String()),
	}
	if described.Get("success").Type == gjson.False {
		call.Outcome = "failed"
	}
	if millis := described.Get("duration_ms"); millis.Type == gjson.Number {
		call.Millis = &millis.Num
	}
	return call
}

// newFile finds a file's address in downloads, a JSON array, at the place that its description gives.
func newFile(described gjson.Result, downloads string) file {
	about := described.Get("mime_type").String()
	if size := described.Get("size_bytes"); size.Type == gjson.Number {
		about += " " + humanize.Bytes(size.Uint())
	}
	link := gjson.Get(downloads, "@this."+described.Get("download").Raw).Str
	return file{Name: described.Get("name").String(), About: about, Link: webLink(link)}
}

// webLink returns a recorded address if it is safe to link to, and otherwise nothing.
func webLink(recorded string) string {
	if strings.HasPrefix(recorded, "https://") || strings.HasPrefix(recorded, "http://") {
		return recorded
	}
	return ""
}
