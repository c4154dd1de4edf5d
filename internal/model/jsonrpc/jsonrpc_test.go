package jsonrpc_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/toolspan/toolspan/internal/base/testkit"
	"github.com/toolspan/toolspan/internal/model/jsonrpc"
)

func TestAbridgingKeepsAMessagesMeaningUnderAnyChunking(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		unit := rapid.SampledFrom([]string{"a", `\`, `"`, "é", "😀", "\x01", `x\"`}).Draw(t, "unit")
		shift := rapid.IntRange(0, 7).Draw(t, "shift")
		count := rapid.IntRange(0, 90_000).Draw(t, "count")
		body, _ := json.Marshal(strings.Repeat("b", shift) + strings.Repeat(unit, count))
		line := `{"result":{"content":[{"text":` + string(body) + `}],"isError":true},"jsonrpc":"2.0","id":"7"}`
		var a jsonrpc.Abridger
		for chunk := range slices.Chunk([]byte(line), rapid.IntRange(100, 70_000).Draw(t, "chunk")) {
			_, _ = a.Write(chunk)
		}
		abridged := a.Take()
		require.Less(t, len(abridged.Text), 70_000)
		messages := abridged.Messages()
		require.Len(t, messages, 1)
		assert.Equal(t, jsonrpc.ID{Text: "7", Quoted: true}, messages[0].ID)
		assert.True(t, messages[0].IsError)
		assert.EqualValues(t, len(line), messages[0].Size)
	})
}

func TestAMessageOfCountlessPartsOrDepthKeepsItsID(t *testing.T) {
	wide := "[" + strings.Repeat(`{"a":1},`, 2<<20) + "1]"
	deep := strings.Repeat("[", 5<<20) + strings.Repeat("]", 5<<20)
	for _, result := range []string{wide, deep} {
		messages := jsonrpc.ParseAny(`{"result":{"rows":` + result + `,"isError":true},"jsonrpc":"2.0","id":3}`)
		require.Len(t, messages, 1)
		assert.Equal(t, []any{"3", true, true}, []any{messages[0].ID.Text, messages[0].IsError, messages[0].Cut})
	}
}

func TestWhatIsNoMessage(t *testing.T) {
	for _, text := range []string{"", "ready", `{"method":"GET","id":1}`, `{"jsonrpc":"2.0"}`, `[1]`, `{"jsonrpc":"2.0","id":1,"result":{}`} {
		assert.Empty(t, jsonrpc.Parse(text), text)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(`{"jsonrpc":"2.0","id":1,"result":{"a":"b`, `c","isError":true}}`)
	f.Add(`[{"jsonrpc":"2.0","method":"a","params":"`, `"}]`)
	filler := strings.Repeat("x", 70_000)
	f.Fuzz(func(t *testing.T, head, tail string) {
		jsonrpc.ParseCut(head, "...", tail)
		var a jsonrpc.Abridger
		_, _ = a.Write([]byte(head + filler + tail))
		if json.Valid([]byte(head + filler + tail)) {
			require.True(t, json.Valid(a.Take().Text))
		}
	})
}
