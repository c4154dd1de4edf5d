package entries

import (
	"cmp"
	"fmt"
	"strconv"
	"time"

	"github.com/tidwall/gjson"
	"go.opentelemetry.io/otel/attribute"

	"github.com/toolspan/toolspan/internal/model/contentid"
	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/model/pairing"
	"github.com/toolspan/toolspan/internal/source/emit"
)

const maxEntries = 100_000

// Upload reads a batch of calls. One bad entry refuses it all, so that the sender can mend it and send it again.
func Upload(body []byte) (*emit.Batch, error) {
	items, err := readLogs(body)
	if err != nil {
		return nil, err
	}
	batch := emit.NewBatch(emit.Source{Observer: pairing.Observer{SeenBy: mcpspan.ByUpload, Position: mcpspan.AtServer}})
	repeats := map[string]int{}
	for i, item := range items {
		call, err := readCall(fmt.Sprintf("logs[%d]", i), item)
		if err != nil {
			return nil, err
		}
		// The ids come from the content, so a batch that is sent again gives the same spans.
		// Equal entries within one batch are separate calls, so they are numbered.
		content := item.Get(canonical).Raw
		repeats[content]++
		identity := content + strconv.Itoa(repeats[content])
		call.TraceID = contentid.Trace(identity)
		call.SpanID = contentid.Span(identity)
		batch.AddCall(call.Server, call)
	}
	return batch, nil
}

// readLogs returns the entries of an upload.
func readLogs(body []byte) ([]gjson.Result, error) {
	f, err := parse(body)
	if err != nil {
		return nil, err
	}
	logs := f.unread["logs"]
	if !logs.Exists() {
		f.fail("logs", "is required")
	}
	// Counting comes first, since it allocates nothing.
	if logs.Get("#").Int() > maxEntries {
		return nil, fmt.Errorf("logs has more than %d entries", maxEntries)
	}
	items := f.list("logs")
	if f.err != nil {
		return nil, f.err
	}
	return items, nil
}

// readCall returns the call in one entry, without its ids. The path is the entry's place in the body.
func readCall(path string, item gjson.Result) (*pairing.Call, error) {
	f, err := newFields(path, item)
	if err != nil {
		return nil, err
	}
	call := &pairing.Call{
		Peers:        pairing.Peers{Server: cmp.Or(f.text("server"), "upload"), Session: f.text("session_id")},
		Initiator:    pairing.Client,
		Method:       mcpspan.ToolsCall,
		Tool:         f.requiredText("tool_name"),
		Start:        f.time("timestamp"),
		ErrorMessage: f.text("error_message"),
	}
	if call.Start.IsZero() {
		f.fail("timestamp", "is required")
	}
	call.Outcome = outcomeOf(f.flag("success"), call.ErrorMessage)
	if duration := f.millis("duration_ms"); duration.Exists() {
		call.End = call.Start.Add(time.Duration(duration.Num * float64(time.Millisecond)))
	}
	if user := f.text("user_id"); user != "" {
		call.Extra = append(call.Extra, attribute.String(mcpspan.User, user))
	}
	switch f.text("source") {
	case "remote":
		call.Extra = append(call.Extra, attribute.String(mcpspan.Transport, mcpspan.TCP))
	case "local", "":
	default:
		f.fail("source", "must be local or remote")
	}
	if f.err != nil {
		return nil, f.err
	}
	for name, value := range f.unread {
		switch name {
		case "parameters":
			call.Arguments = plain(value)
		case "result_summary":
			call.Result = plain(value)
		default:
			call.Extra = append(call.Extra, attribute.String(mcpspan.Detail+name, plain(value)))
		}
	}
	return call, nil
}

// outcomeOf trusts an entry's own flag. Without one, only an error message shows how the call went.
func outcomeOf(success gjson.Result, errorMessage string) mcpspan.Outcome {
	switch {
	case success.Type == gjson.True:
		return mcpspan.OK
	case success.Type == gjson.False, errorMessage != "":
		return mcpspan.ToolError
	default:
		return mcpspan.Answered
	}
}
