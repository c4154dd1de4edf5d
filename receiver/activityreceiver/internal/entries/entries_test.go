package entries_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/toolspan/toolspan/internal/model/attr"
	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/source/emit"
	"github.com/toolspan/toolspan/internal/source/sourcetest"
	"github.com/toolspan/toolspan/receiver/activityreceiver/internal/entries"
)

// event returns a body with the required fields, and then some more.
func event(more string) string { return `{"type":"ran","server":"lab",` + more + `}` }

// entry returns an entry of an upload with the required fields, and then some more.
func entry(more string) string {
	return `{"tool_name":"add","timestamp":"2026-03-01T10:00:00Z",` + more + `}`
}

func upload(entries ...string) string { return `{"logs":[` + strings.Join(entries, ",") + `]}` }

func read(t *testing.T, reader func([]byte) (*emit.Batch, error), body string) *sourcetest.Capture {
	t.Helper()
	batch, err := reader([]byte(body))
	require.NoError(t, err, body)
	traces, logs := batch.Take()
	var capture sourcetest.Capture
	require.NoError(t, capture.Sink().Consume(t.Context(), traces, logs))
	return &capture
}

func readEvent(t *testing.T, body string) plog.LogRecord {
	t.Helper()
	return read(t, entries.Event, body).Events()[0]
}

func TestAnEventsFields(t *testing.T) {
	record := readEvent(t, event(`"id":7,"session_id":"s1","description":"Ran a cell","success":true,"duration_ms":1.5,"stderr":null,
		"code":"print(1)","tool_calls":[ {"name": "add"} ],"displays":[{"mime_type":"text/html","data":"<b>"}],
		"artifacts":[{"name":"a.csv","download_url":"http://files.test/a"},"plain"],
		"saved_files":[{"name":"b.csv"},{"name":"c.csv","download_url":"http://files.test/c"}]`))
	assert.Equal(t, "ran", record.EventName())
	assert.Equal(t, "Ran a cell", record.Body().Str())
	assert.Equal(t, map[string]any{
		mcpspan.SeenBy:                 "activity",
		mcpspan.Server:                 "lab",
		mcpspan.SessionID:              "s1",
		mcpspan.RecordID:               "7",
		mcpspan.Unique:                 true,
		"success":                      true,
		"duration_ms":                  1.5,
		mcpspan.Displays:               `[{"mime_type":"text/html","data":"<b>"}]`,
		mcpspan.Downloads:              `["http://files.test/a","http://files.test/c"]`,
		mcpspan.Detail + "artifacts":   `[{"download":0,"name":"a.csv"},"plain"]`,
		mcpspan.Detail + "saved_files": `[{"name":"b.csv"},{"download":1,"name":"c.csv"}]`,
		mcpspan.Detail + "code":        "print(1)",
		mcpspan.Detail + "tool_calls":  `[{"name":"add"}]`,
	}, record.Attributes().AsRaw())
}

func TestAFailureIsAWarningWithTheLastLineOfItsError(t *testing.T) {
	const traceback = `"error":"Traceback:\n  line 1\nValueError: bad\n"`
	for _, body := range []string{event(`"success":false,` + traceback), `{"type":"run_failed","server":"lab",` + traceback + `}`} {
		record := readEvent(t, body)
		assert.Equal(t, plog.SeverityNumberWarn, record.SeverityNumber())
		assert.Equal(t, "ValueError: bad", attr.Text(record.Attributes(), mcpspan.ErrorMessage))
		assert.Contains(t, attr.Text(record.Attributes(), mcpspan.Detail+"error"), "Traceback")
	}
	assert.Equal(t, plog.SeverityNumberInfo, readEvent(t, event(traceback)).SeverityNumber())
}

func TestTheFormsOfATime(t *testing.T) {
	want := time.Date(2026, time.March, 1, 10, 0, 0, 250e6, time.UTC)
	for _, stamp := range []string{
		`1772359200.25`, `"2026-03-01T10:00:00.25Z"`, `"2026-03-01T10:00:00.25"`, `"2026-03-01 10:00:00.25"`,
		`"2026-03-01 12:00:00.25+02:00"`, `"2026-03-01T12:00:00.25+0200"`,
	} {
		assert.Equal(t, want, readEvent(t, event(`"timestamp":`+stamp)).Timestamp().AsTime(), stamp)
	}
	synctest.Test(t, func(t *testing.T) {
		assert.Equal(t, time.Now().UTC(), readEvent(t, event(`"timestamp":null`)).Timestamp().AsTime())
	})
}

func TestAnEventWithATimeIsKnownByItsContent(t *testing.T) {
	id := func(more string) string { return attr.Text(readEvent(t, event(more)).Attributes(), mcpspan.RecordID) }
	assert.Equal(t, id(`"timestamp":1,"a":1`), id(` "a": 1, "timestamp": 1`))
	assert.NotEqual(t, id(`"timestamp":1,"a":1`), id(`"timestamp":1,"a":2`))
	assert.NotEqual(t, id(`"a":1`), id(`"a":1`), "without a time, two equal events are two events")
}

func TestAnUploadsEntriesBecomeCalls(t *testing.T) {
	for more, want := range map[string]string{
		`"success":true,"duration_ms":1.5`:         `+1.5ms "tools/call add" toolspan.outcome=ok`,
		`"success":true,"error_message":"ignored"`: `+0s "tools/call add" toolspan.outcome=ok toolspan.untimed=true`,
		`"success":false,"duration_ms":0`:          `+0s "tools/call add" failed "" toolspan.outcome=tool_error`,
		`"error_message":"bad","duration_ms":0`:    `+0s "tools/call add" failed "bad" toolspan.outcome=tool_error`,
		`"duration_ms":0`:                          `+0s "tools/call add" toolspan.outcome=answered`,
	} {
		assert.Equal(t, "10:00:00 "+want+"\n", read(t, entries.Upload, upload(entry(more))).Text(mcpspan.OutcomeKey, mcpspan.Untimed))
	}
	capture := read(t, entries.Upload, upload(
		entry(`"server":"calc","session_id":"s1","user_id":42,"source":"remote","parameters":{"a": 1},"result_summary":"3","team":"red"`),
		entry(`"source":"local"`),
	))
	assert.Equal(t, []string{`calc|s1|42|tcp|{"a":1}|3|red`, "upload||||||"}, capture.Calls(
		mcpspan.Server, mcpspan.SessionID, mcpspan.User, mcpspan.Transport, mcpspan.Arguments, mcpspan.Result, mcpspan.Detail+"team",
	))
}

func TestAnUploadThatIsSentAgainHasTheSameIDs(t *testing.T) {
	first := read(t, entries.Upload, upload(entry(`"a":1,"b":2`), entry(`"a":1,"b":2`))).Spans()
	again := read(t, entries.Upload, upload(entry(`"b": 2, "a": 1`), entry(`"a":1,"b":2`))).Spans()
	assert.NotEqual(t, first[0].SpanID(), first[1].SpanID(), "equal entries in one upload are two calls")
	assert.Equal(t, first[0].SpanID(), again[0].SpanID())
	assert.Equal(t, first[1].SpanID(), again[1].SpanID())
}

func TestABadEventIsRefusedForItsFirstFault(t *testing.T) {
	var many []string
	for n := range 255 {
		many = append(many, fmt.Sprintf(`"f%d":1`, n))
	}
	for body, want := range map[string]string{
		`{"type":`:                            "the body is not valid JSON",
		strings.Repeat("[", 100_000):          "the body is not valid JSON",
		`[]`:                                  "the body must be a JSON object",
		event(strings.Join(many, ",")):        "the body has more than 256 fields",
		`{}`:                                  "type is required",
		`{"type":"ran","server":null}`:        "server is required",
		`{"type":"agent.run","server":"lab"}`: "type is one that toolspan keeps for itself",
		event(`"description":{},"success":1`): "description must be a string",
		event(`"success":"yes"`):              "success must be true or false",
		event(`"duration_ms":"1"`):            "duration_ms must be a number",
		event(`"duration_ms":-1`):             "duration_ms must be between 0 and 1e11",
		event(`"displays":{}`):                "displays must be a list",
		event(`"timestamp":1772359200000`):    "timestamp must be Unix seconds, or a time such as",
		event(`"timestamp":"yesterday"`):      "timestamp must be Unix seconds, or a time such as",
	} {
		_, err := entries.Event([]byte(body))
		assert.ErrorContains(t, err, want)
	}
}

func TestOneBadEntryRefusesAnUpload(t *testing.T) {
	good := entry(`"success":true`)
	for body, want := range map[string]string{
		`{}`:              "logs is required",
		`{"logs":"none"}`: "logs must be a list",
		upload(strings.Repeat("1,", 100_000) + "1"): "logs has more than 100000 entries",
		upload(good, `1`):                   "logs[1] must be a JSON object",
		upload(good, `{"timestamp":1}`):     "logs[1].tool_name is required",
		upload(`{"tool_name":"add"}`, good): "logs[0].timestamp is required",
		upload(entry(`"source":"cloud"`)):   "logs[0].source must be local or remote",
	} {
		batch, err := entries.Upload([]byte(body))
		require.ErrorContains(t, err, want)
		assert.Nil(t, batch)
	}
}
