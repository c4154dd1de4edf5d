package web

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"html/template"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/microcosm-cc/bluemonday"
	"github.com/tidwall/gjson"

	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/storage/literal"
)

// event is a row of the view events.
type event struct {
	Time                                                 time.Time
	ID, Type, Server, Session, Description, Severity, By string
	Attributes                                           string
}

// eventColumns leave out the bulk of an event, which is read when its card opens.
const eventColumns = `time, id, type, server, session, leftUTF8(description, 2000) AS description, severity, seen_by AS by,
	toJSONString(mapApply((k, v) -> (k, leftUTF8(v, 200)), JSONExtract(attributes, 'Map(String, String)'))) AS attributes`

func (e *event) field(key string) string   { return gjson.Get(e.Attributes, gjson.Escape(key)).String() }
func (e *event) detail(name string) string { return e.field(mcpspan.Detail + name) }

// card is a call or an event in the feed or a timeline. Its body is fetched when it opens.
type card struct {
	ID, Session, Run              string
	Time                          time.Time
	Kind, Server, Title, Sub, Tag string
	Millis                        *float64
	// Message is set for a prompt or a reply, which a timeline shows in full.
	Message bool
	Body    string
}

// headlines say, for each type of activity, what its card says when the event has no description.
var headlines = map[string]string{
	"code_executed": "Ran {code}", "code_failed": "Failed to run {code}", "job_started": "Started job {job_id}", "job_finished": "Finished job {job_id}",
	"tool_search": "Searched tools for {query}", "data_searched": "Searched data for {query}", "skill_loaded": "Loaded the skill {skill_name}",
	"workflow_planned": "Planned {domain}: {current_state} → {target_state}", "artifact_published": "Published {artifact_name} to {destination}",
	"object_sent": "Sent {variable_name} to {target_server}", "object_received": "Received {variable_name} from {source_server}", "batch_cancelled": "Cancelled batch {batch_id}",
}

var placeholder = regexp.MustCompile(`\{\w+\}`)

func cardsOf(calls []call, events []event) (cards []*card) {
	for _, c := range calls {
		cards = append(cards, &card{
			ID: c.SpanID, Session: c.Session, Run: c.Run, Time: c.Time, Kind: "call", Server: c.Server, Title: cmp.Or(c.Tool, c.Method), Sub: c.ErrorMessage,
			Tag: c.State(), Millis: c.DurationMs, Body: address("/card", url.Values{}, []string{"call", c.SpanID, "at", c.Time.Format(time.RFC3339Nano)}),
		})
	}
	for _, e := range events {
		c := &card{
			ID: e.ID, Session: e.Session, Run: e.field(mcpspan.RunID), Time: e.Time, Kind: strings.TrimPrefix(e.Type, "agent."), Server: e.Server, Sub: e.field(mcpspan.ErrorMessage),
			Title:   cmp.Or(e.Description, placeholder.ReplaceAllStringFunc(headlines[e.Type], func(name string) string { return e.detail(strings.Trim(name, "{}")) })),
			Message: e.Type == mcpspan.EventPrompt || e.Type == mcpspan.EventReply,
			Body:    address("/card", url.Values{}, []string{"event", e.ID, "at", e.Time.Format(time.RFC3339Nano)}),
		}
		if ms := gjson.Get(e.Attributes, "duration_ms"); ms.Exists() {
			c.Millis = new(ms.Float())
		}
		if e.Severity == "ERROR" || e.field("success") == "false" || e.Type == "code_failed" {
			c.Tag = "failed"
		}
		cards = append(cards, c)
	}
	slices.SortStableFunc(cards, func(a, b *card) int { return a.Time.Compare(b.Time) })
	return cards
}

// eventBody is an opened event.
type eventBody struct {
	*visit
	Text      string
	Blocks    []pair
	Facts     []pair
	ToolCalls []toolCall
	Displays  []display
	Files     []file
}

type pair struct{ Name, Value string }

type toolCall struct {
	Name, Outcome, Arguments, Result string
	Millis                           *float64
}

type display struct {
	// Image is a data URL, and HTML a document for a sandboxed frame.
	Image      template.URL
	HTML, Text string
}

type file struct{ Name, About, Link string }

func (v *visit) at() string {
	at, err := time.Parse(time.RFC3339Nano, v.Query.Get("at"))
	v.fail(http.StatusBadRequest, err)
	return "time = " + literal.Time(at)
}

var errGone = errors.New("that is not in the store, or no longer")

func cardPart(v *visit) (string, any) {
	if id := v.Query.Get("call"); id != "" {
		return "call-body", readCall(v, id)
	}
	found := rows[event](v, "SELECT description, attributes FROM events WHERE "+v.at()+" AND id = "+literal.String(v.Query.Get("event")))
	if len(found) == 0 {
		v.fail(http.StatusNotFound, errGone)
		return "", nil
	}
	e := found[0]
	body, details := &eventBody{visit: v, Text: e.Description}, map[string]string{}
	for key, value := range gjson.Parse(e.Attributes).Map() {
		if name, isDetail := strings.CutPrefix(key, mcpspan.Detail); isDetail {
			details[name] = value.String()
		}
	}
	take := func(name string) string {
		defer delete(details, name)
		return details[name]
	}
	for _, name := range []string{"code", "stdout", "stderr", "error"} {
		if text := take(name); text != "" {
			body.Blocks = append(body.Blocks, pair{strings.Replace(name, "error", "traceback", 1), text})
		}
	}
	for _, c := range gjson.Parse(take("tool_calls")).Array() {
		made := toolCall{Name: c.Get("tool_name").String(), Outcome: "ok", Arguments: c.Get("args").String(), Result: cmp.Or(c.Get("error").String(), c.Get("result").String())}
		if c.Get("success").Type == gjson.False {
			made.Outcome = "failed"
		}
		if ms := c.Get("duration_ms"); ms.Type == gjson.Number {
			made.Millis = &ms.Num
		}
		body.ToolCalls = append(body.ToolCalls, made)
	}
	for _, f := range append(gjson.Parse(take("artifacts")).Array(), gjson.Parse(take("saved_files")).Array()...) {
		about := f.Get("mime_type").String()
		if size := f.Get("size_bytes"); size.Type == gjson.Number {
			about += " " + humanize.Bytes(size.Uint())
		}
		body.Files = append(body.Files, file{f.Get("name").String(), about, webLink(gjson.Get(e.field(mcpspan.Downloads), "@this."+f.Get("download").Raw).Str)})
	}
	if link := webLink(details["remote_uri"]); link != "" {
		body.Files = append(body.Files, file{take("remote_uri"), "", link})
	}
	for _, name := range slices.Sorted(maps.Keys(details)) {
		body.Facts = append(body.Facts, pair{name, details[name]})
	}
	for _, d := range gjson.Parse(e.field(mcpspan.Displays)).Array() {
		body.Displays = append(body.Displays, newDisplay(d.Get("mime_type").Str, d.Get("data").Str, d.Get("dropped").Str))
	}
	return "event-body", body
}

func webLink(address string) string {
	if strings.HasPrefix(address, "https://") || strings.HasPrefix(address, "http://") {
		return address
	}
	return ""
}

// markup keeps the tables and text of recorded HTML. The frame's sandbox is the guard against script,
// but only this keeps a page from making the browser look up a host.
var markup = sync.OnceValue(func() *bluemonday.Policy {
	p := bluemonday.NewPolicy()
	p.AllowElements("p", "div", "span", "br", "hr", "b", "i", "u", "em", "strong", "small", "sub", "sup", "code", "pre", "blockquote", "h1", "h2", "h3", "h4", "h5", "h6")
	p.AllowTables()
	p.AllowLists()
	p.AllowAttrs("src").Matching(regexp.MustCompile(`^data:image/(png|jpeg|gif|webp);base64,[\w+/=\s]+$`)).OnElements("img")
	return p
})

const frameStyle = "<style>body{font:13px system-ui;margin:8px}table{border-collapse:collapse}td,th{padding:2px 10px;border-bottom:1px solid #ddd;text-align:right}img{max-width:100%}</style>"

// newDisplay shows a picture as an image, in which even SVG can neither run script nor load anything.
//
//nolint:gosec // each data URL is built here, from a known type and base64
func newDisplay(kind, data, dropped string) display {
	decoded, err := base64.StdEncoding.DecodeString(data)
	switch sniffed := http.DetectContentType(decoded); {
	case dropped != "":
		return display{Text: fmt.Sprintf("A %s output was %s.", kind, dropped)}
	case err == nil && strings.HasPrefix(sniffed, "image/"):
		return display{Image: template.URL("data:" + sniffed + ";base64," + base64.StdEncoding.EncodeToString(decoded))}
	case kind == "image/svg+xml":
		return display{Image: template.URL("data:image/svg+xml;base64," + base64.StdEncoding.EncodeToString([]byte(data)))}
	case kind == "text/html":
		return display{HTML: frameStyle + markup().Sanitize(data)}
	}
	return display{Text: data}
}
