package entries

import (
	"cmp"
	"fmt"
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
	f, err := parse(body)
	if err != nil {
		return nil, err
	}
	if !f.left["logs"].Exists() {
		f.fail("logs", "is required")
	}
	if f.left["logs"].Get("#").Int() > maxEntries {
		return nil, fmt.Errorf("logs has more than %d entries", maxEntries)
	}
	batch := emit.NewBatch(emit.Source{Observer: pairing.Observer{SeenBy: mcpspan.ByUpload, Position: mcpspan.AtServer}})
	repeats := map[string]int{}
	for i, item := range f.list("logs") {
		entry := newFields(fmt.Sprintf("logs[%d]", i), item)
		call := readCall(entry)
		if err := cmp.Or(f.err, entry.err); err != nil {
			return nil, err
		}
		// The ids come from the content, so a batch sent again is the same spans. Equal entries in one batch are not.
		content := item.Get(`@pretty:{"sortKeys":true,"indent":""}`).Raw
		repeats[content]++
		content += fmt.Sprint(repeats[content])
		call.TraceID, call.SpanID = contentid.Trace(content), contentid.Span(content)
		batch.AddCall(call.Server, call)
	}
	return batch, f.err
}

func readCall(f *fields) *pairing.Call {
	call := &pairing.Call{
		Peers:     pairing.Peers{Server: cmp.Or(f.text("server"), "upload"), Session: f.text("session_id")},
		Initiator: pairing.Client, Method: mcpspan.ToolsCall, Tool: f.required("tool_name"), Start: f.time("timestamp"), ErrorMessage: f.text("error_message"),
	}
	if call.Start.IsZero() {
		f.fail("timestamp", "is required")
	}
	switch success := f.flag("success"); {
	case success.Type == gjson.False, !success.Exists() && call.ErrorMessage != "":
		call.Outcome = mcpspan.ToolError
	case success.Exists():
		call.Outcome = mcpspan.OK
	default:
		call.Outcome = mcpspan.Answered
	}
	if ms := f.millis("duration_ms"); ms.Exists() {
		call.End = call.Start.Add(time.Duration(ms.Num * float64(time.Millisecond)))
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
	for name, value := range f.left {
		switch name {
		case "parameters":
			call.Arguments = plain(value)
		case "result_summary":
			call.Result = plain(value)
		default:
			call.Extra = append(call.Extra, attribute.String(mcpspan.Detail+name, plain(value)))
		}
	}
	return call
}
