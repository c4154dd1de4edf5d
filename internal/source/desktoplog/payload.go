package desktoplog

import (
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/tidwall/gjson"

	"github.com/toolspan/toolspan/internal/model/jsonrpc"
)

var cutMark = regexp.MustCompile(`\.\.\.\[(\d+) (?:chars|bytes) truncated\]\.\.\.`)

// readPayload reads what follows "Message from ...: " in any era: whole JSON, cut JSON or a summary.
func readPayload(payload string) []jsonrpc.Message {
	if !strings.HasPrefix(payload, "{") && !strings.HasPrefix(payload, "[") {
		return readSummary(payload)
	}
	if message, ok := readCut(payload); ok {
		return []jsonrpc.Message{message}
	}
	return jsonrpc.ParseAny(payload)
}

// readCut takes a mark for Desktop's own only where that would stand, in the middle of a short payload.
// One elsewhere is part of a tool's output.
func readCut(payload string) (jsonrpc.Message, bool) {
	// A search is fastest for what begins with a rare byte.
	if len(payload) > 16<<10 || !strings.Contains(payload, "]...") {
		return jsonrpc.Message{}, false
	}
	var best []int
	offCentre := len(payload)
	for _, at := range cutMark.FindAllStringSubmatchIndex(payload, -1) {
		if off := max(units(payload[:at[0]])-units(payload[at[1]:]), units(payload[at[1]:])-units(payload[:at[0]])); off < offCentre {
			best, offCentre = at, off
		}
	}
	if best == nil || offCentre > 2 && gjson.Valid(payload) {
		return jsonrpc.Message{}, false
	}
	head, mark, tail := payload[:best[0]], payload[best[0]:best[1]], payload[best[1]:]
	message, ok := jsonrpc.ParseCut(head, mark, tail)
	missing, _ := strconv.ParseInt(payload[best[2]:best[3]], 10, 48)
	message.Size = int64(len(head)+len(tail)) + missing
	return message, ok
}

// units counts text as JavaScript does.
func units(text string) (n int) {
	for _, r := range text {
		n += utf16.RuneLen(r)
	}
	return n
}

// readSummary reads the likes of `method="tools/call" id=5 params` and `id=9 error(code=-32603)`.
func readSummary(summary string) []jsonrpc.Message {
	message := jsonrpc.Message{Opaque: true}
	if rest, found := strings.CutPrefix(summary, "method="); found {
		method := gjson.Parse(rest)
		if message.Method = method.Str; method.Str == "" || !gjson.Valid(method.Raw) {
			return nil
		}
		summary = strings.TrimPrefix(rest[len(method.Raw):], " ")
	}
	if rest, found := strings.CutPrefix(summary, "id="); found {
		text, _, _ := strings.Cut(rest, " ")
		if id := gjson.Parse(rest); id.Type == gjson.String {
			text, message.ID = id.Raw, jsonrpc.ID{Text: id.Str, Quoted: true}
		} else {
			message.ID.Text = text
		}
		message.HasID = text != "" && text != "null"
		summary = strings.TrimPrefix(rest[len(text):], " ")
	}
	switch {
	case message.Method != "" && message.HasID:
		message.Kind = jsonrpc.Request
	case message.Method != "":
		message.Kind = jsonrpc.Notification
	case strings.HasPrefix(summary, "result"):
		message.Kind = jsonrpc.Response
	case strings.HasPrefix(summary, "error"):
		message.Kind, message.Failed = jsonrpc.Response, true
		if code, _, closed := strings.Cut(strings.TrimPrefix(summary, "error(code="), ")"); closed {
			message.Code = code
		}
	default:
		return nil
	}
	return []jsonrpc.Message{message}
}
