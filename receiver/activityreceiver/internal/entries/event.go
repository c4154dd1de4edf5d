package entries

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/toolspan/toolspan/internal/model/contentid"
	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/model/pairing"
	"github.com/toolspan/toolspan/internal/source/emit"
)

// Event reads one activity event. Every field that it does not know is kept as a detail.
func Event(body []byte) (*emit.Batch, error) {
	f, err := parse(body)
	if err != nil {
		return nil, err
	}
	event := emit.Event{
		Type: f.required("type"), Server: f.required("server"), ID: f.text("id"), Time: f.time("timestamp"),
		Session: f.text("session_id"), Text: f.text("description"), Extra: map[string]any{},
	}
	if event.Type == mcpspan.EventHeartbeat || event.Type == mcpspan.EventRun {
		f.fail("type", "is one that toolspan keeps for itself")
	}
	switch {
	case event.ID != "":
		event.Extra[mcpspan.Unique] = true
	case event.Time.IsZero(): // two equal events are two events
		event.ID = rand.Text()
	default:
		event.ID = fmt.Sprintf("%x", contentid.Trace(gjson.GetBytes(body, `@pretty:{"sortKeys":true,"indent":""}`).Raw))
	}
	event.Time = cmp.Or(event.Time, time.Now())
	if ms := f.millis("duration_ms"); ms.Exists() {
		event.Extra["duration_ms"] = ms.Num
	}
	success := f.flag("success")
	if success.Exists() {
		event.Extra["success"] = success.Bool()
	}
	if success.Type == gjson.False || strings.HasSuffix(event.Type, "_failed") {
		// An error's description would be kept without content, and it can quote the code.
		event.Severity = plog.SeverityNumberWarn
		trace := strings.TrimSpace(f.left["error"].Str)
		event.Extra[mcpspan.ErrorMessage] = trace[strings.LastIndexByte(trace, '\n')+1:]
	}
	if displays := f.left["displays"]; len(f.list("displays")) > 0 {
		event.Extra[mcpspan.Displays] = displays.Raw
	}
	var links []string
	for _, name := range []string{"artifacts", "saved_files"} {
		var files []any
		for _, file := range f.list(name) {
			// A link's token must survive redaction, so the links are kept apart, and each file has the number of its own.
			if details, ok := file.Value().(map[string]any); ok && file.Get("download_url").Str != "" {
				delete(details, "download_url")
				details["download"], links = len(links), append(links, file.Get("download_url").Str)
				files = append(files, details)
			} else {
				files = append(files, file.Value())
			}
		}
		if len(files) > 0 {
			event.Extra[mcpspan.Detail+name] = mcpspan.Encode(files)
		}
	}
	if len(links) > 0 {
		event.Extra[mcpspan.Downloads] = mcpspan.Encode(links)
	}
	for name, value := range f.left {
		event.Extra[mcpspan.Detail+name] = plain(value)
	}
	batch := emit.NewBatch(emit.Source{Observer: pairing.Observer{SeenBy: mcpspan.ByActivity}})
	batch.AddEvent(event)
	return batch, f.err
}
