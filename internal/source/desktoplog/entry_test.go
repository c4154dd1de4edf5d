package desktoplog

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/toolspan/toolspan/internal/model/jsonrpc"
)

func TestTheFormsOfAnEntry(t *testing.T) {
	const stamp = "2026-03-01T10:00:00.000Z "
	for text, want := range map[string]entry{
		"[calc] [info] Initializing server...":        {server: "calc", level: "info", message: starting, certain: true},
		"[calc] Initializing server...":               {server: "calc", message: starting, certain: true},
		"[info] [calc] Initializing server...":        {server: "calc", level: "info", message: starting, echo: true, certain: true},
		"[calc] [warn] News":                          {server: "calc", level: "warn", message: "News"},
		"[calc] [warn] News { metadata: undefined } ": {server: "calc", level: "warn", message: "News", certain: true},
		"[a [b] c] [info] News":                       {server: "a [b] c", level: "info", message: "News"},
		"[a [b] c] News":                              {server: "a [b] c", message: "News"},
		"[a] b] [info] News":                          {server: "a] b", level: "info", message: "News"},
		"[debug] [info] News { metadata: undefined }": {server: "debug", level: "info", message: "News", certain: true},
		"[info] Connected to MCP server calc!":        {server: "calc", level: "info", message: connected + "calc!", echo: true, certain: true},
	} {
		want.time = time.Date(2026, time.March, 1, 10, 0, 0, 0, time.UTC)
		got, ok := parseEntry(stamp + text)
		assert.True(t, ok, text)
		assert.Equal(t, want, got, text)
	}
	for _, line := range []string{
		"", "Listening on [stdio] now", stamp, stamp + "[calc", stamp + "[] News", stamp + "[info] News", "2026-13-01T10:00:00.000Z [calc] News",
	} {
		_, ok := parseEntry(line)
		assert.False(t, ok, line)
	}
}

func TestATimeWithoutAZoneIsLocal(t *testing.T) {
	got, _ := parseEntry("2026-03-01 10:00:00 [info] [calc] News")
	assert.Equal(t, time.Date(2026, time.March, 1, 10, 0, 0, 0, time.Local), got.time)
}

func TestSummaries(t *testing.T) {
	five := jsonrpc.ID{Text: "5"}
	for summary, want := range map[string]jsonrpc.Message{
		`method="tools/call" id=5 params`:    {Kind: jsonrpc.Request, Method: "tools/call", ID: five, HasID: true},
		`method="ping" id="a b"`:             {Kind: jsonrpc.Request, Method: "ping", ID: jsonrpc.ID{Text: "a b", Quoted: true}, HasID: true},
		`method="notifications/initialized"`: {Kind: jsonrpc.Notification, Method: "notifications/initialized"},
		`id=5 result(1 blocks)`:              {Kind: jsonrpc.Response, ID: five, HasID: true},
		`id=5 error(code=-32603)`:            {Kind: jsonrpc.Response, ID: five, HasID: true, Failed: true, Code: "-32603"},
		`id=5 error(code=-32`:                {Kind: jsonrpc.Response, ID: five, HasID: true, Failed: true},
		`id=null error`:                      {Kind: jsonrpc.Response, ID: jsonrpc.ID{Text: "null"}, Failed: true},
	} {
		want.Opaque = true
		assert.Equal(t, []jsonrpc.Message{want}, readPayload(summary), summary)
	}
	for _, summary := range []string{"", `method="tools/ca`, "id=5", "something new"} {
		assert.Empty(t, readPayload(summary), summary)
	}
}

func TestAMarkIsACutOnlyAtTheCentreOrInBrokenJSON(t *testing.T) {
	const (
		mark = "...[900 chars truncated]..."
		head = `{"jsonrpc":"2.0","id":1,"result":{"texts":"`
		end  = `"}}`
	)
	const filler = len(head) - len(end)
	for payload, cut := range map[string]bool{
		head + mark + strings.Repeat("x", filler) + end:   true,
		head + mark + strings.Repeat("😀", filler/2) + end: true, // JavaScript counts each of these as two
		head + mark + end:   false,
		head + mark + `]}}`: true,
	} {
		size := len(payload)
		if cut {
			size += 900 - len(mark)
		}
		if messages := readPayload(payload); assert.Len(t, messages, 1, payload) {
			assert.Equal(t, cut, messages[0].Cut, payload)
			assert.EqualValues(t, size, messages[0].Size, payload)
		}
	}
}
