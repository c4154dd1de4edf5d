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
		Type:    f.requiredText("type"),
		Server:  f.requiredText("server"),
		ID:      f.text("id"),
		Time:    f.time("timestamp"),
		Session: f.text("session_id"),
		Text:    f.text("description"),
		Extra:   map[string]any{},
	}
	if event.Type == mcpspan.EventHeartbeat || event.Type == mcpspan.EventRun {
		f.fail("type", "is one that toolspan keeps for itself")
	}
	identify(&event, body)
	event.Time = cmp.Or(event.Time, time.Now())
	readOutcome(&event, f)
	readDisplays(&event, f)
	readFiles(&event, f)
	if f.err != nil {
		return nil, f.err
	}
	for name, value := range f.unread {
		event.Extra[mcpspan.Detail+name] = plain(value)
	}
	batch := emit.NewBatch(emit.Source{Observer: pairing.Observer{SeenBy: mcpspan.ByActivity}})
	batch.AddEvent(event)
	return batch, nil
}

// identify makes an event that is sent again count once, if it has an id or a time.
// Without either, a repeat cannot be told from a second event, so each one counts.
func identify(event *emit.Event, body []byte) {
	switch {
	case event.ID != "":
		event.Extra[mcpspan.Unique] = true
	case event.Time.IsZero():
		event.ID = rand.Text()
	default:
		event.ID = fmt.Sprintf("%x", contentid.Trace(gjson.GetBytes(body, canonical).Raw))
	}
}

func readOutcome(event *emit.Event, f *fields) {
	if duration := f.millis("duration_ms"); duration.Exists() {
		event.Extra["duration_ms"] = duration.Num
	}
	success := f.flag("success")
	if success.Exists() {
		event.Extra["success"] = success.Bool()
	}
	if success.Type == gjson.False || strings.HasSuffix(event.Type, "_failed") {
		// A failure is only a warning. The text of an error is kept even without content, and this one's can quote the code.
		event.Severity = plog.SeverityNumberWarn
		// A traceback ends with its message. The field stays unread, so all of it becomes a detail too.
		traceback := strings.TrimSpace(f.unread["error"].Str)
		event.Extra[mcpspan.ErrorMessage] = traceback[strings.LastIndexByte(traceback, '\n')+1:]
	}
}

func readDisplays(event *emit.Event, f *fields) {
	asSent := f.unread["displays"].Raw
	if displays := f.list("displays"); len(displays) > 0 {
		event.Extra[mcpspan.Displays] = asSent
	}
}

// readFiles moves the files' links into a list of their own, since a link's token must survive the redaction of details.
// Each file gets the place of its link in that list instead.
func readFiles(event *emit.Event, f *fields) {
	var links []string
	for _, name := range []string{"artifacts", "saved_files"} {
		var files []any
		for _, item := range f.list(name) {
			file := item.Value()
			link := item.Get("download_url").Str
			if details, isObject := file.(map[string]any); isObject && link != "" {
				delete(details, "download_url")
				details["download"] = len(links)
				links = append(links, link)
			}
			files = append(files, file)
		}
		if len(files) > 0 {
			event.Extra[mcpspan.Detail+name] = mcpspan.Encode(files)
		}
	}
	if len(links) > 0 {
		event.Extra[mcpspan.Downloads] = mcpspan.Encode(links)
	}
}
