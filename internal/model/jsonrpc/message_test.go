package jsonrpc_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolspan/toolspan/internal/model/jsonrpc"
)

var seven = jsonrpc.ID{Text: "7"}

func TestParse(t *testing.T) {
	check := func(members string, want jsonrpc.Message) {
		t.Helper()
		text := `{"jsonrpc":"2.0",` + members + `}`
		want.Size = int64(len(text))
		assert.Equal(t, []jsonrpc.Message{want}, jsonrpc.Parse(" "+text+"\r\n"))
	}
	check(`"id":7,"method":"ping","params":{}`, jsonrpc.Message{Kind: jsonrpc.Request, ID: seven, HasID: true, Method: "ping", Params: "{}"})
	check(`"method":"note"`, jsonrpc.Message{Kind: jsonrpc.Notification, Method: "note"})
	check(`"id":null,"method":"note"`, jsonrpc.Message{Kind: jsonrpc.Notification, Method: "note"})
	check(`"id":7,"result":1,"error":null`, jsonrpc.Message{Kind: jsonrpc.Response, ID: seven, HasID: true, Result: "1"})
	check(`"result":{"isError":true}`, jsonrpc.Message{Kind: jsonrpc.Response, Result: `{"isError":true}`, IsError: true})
	check(`"result":{"a":{"isError":true}}`, jsonrpc.Message{Kind: jsonrpc.Response, Result: `{"a":{"isError":true}}`})
	check(`"error":{"code":-1,"message":"no"}`, jsonrpc.Message{Kind: jsonrpc.Response, Failed: true, Code: "-1", Reason: "no"})
}

func TestParseCut(t *testing.T) {
	check := func(head, tail string, want jsonrpc.Message) {
		t.Helper()
		want.Cut = true
		got, ok := jsonrpc.ParseCut(head, "...", tail)
		assert.True(t, ok)
		assert.Equal(t, want, got)
	}
	// The id may be on either side of the cut.
	check(`{"jsonrpc":"2.0","id":7,"method":"m","params":{"a":"b`, `c"}}`,
		jsonrpc.Message{Kind: jsonrpc.Request, ID: seven, HasID: true, Method: "m", Params: `{"a":"b...c"}`})
	check(`{"result":{"a":"b`, `c","isError":true},"jsonrpc":"2.0","id":7}`,
		jsonrpc.Message{Kind: jsonrpc.Response, ID: seven, HasID: true, Result: `{"a":"b...c","isError":true}`, IsError: true})
	// What only looks like a member, inside a string or deeper down, is not one.
	check(`{"jsonrpc":"2.0","result":{"a":"b`, `c\",\"isError\":true},\"id\":8"},"id":7}`,
		jsonrpc.Message{Kind: jsonrpc.Response, ID: seven, HasID: true, Result: `{"a":"b...c\",\"isError\":true},\"id\":8"}`})
	check(`{"jsonrpc":"2.0","result":{"a":{"b":"c`, `d","isError":true}},"id":7}`,
		jsonrpc.Message{Kind: jsonrpc.Response, ID: seven, HasID: true, Result: `{"a":{"b":"c...d","isError":true}}`})

	_, ok := jsonrpc.ParseCut(`{"level":"info","text":"a`, "...", `b"}`)
	assert.False(t, ok)
}

func TestAnAbridgedStringSaysHowMuchIsMissing(t *testing.T) {
	const kept = 64 << 10
	messages := jsonrpc.ParseAny(`{"jsonrpc":"2.0","id":7,"result":"` + strings.Repeat("x", kept+500) + `"}`)
	require.Len(t, messages, 1)
	assert.True(t, messages[0].Cut)
	assert.Equal(t, `"`+strings.Repeat("x", kept)+`...[500 bytes truncated]"`, messages[0].Result)
}
