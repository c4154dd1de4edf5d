package desktoplog

import (
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/tidwall/gjson"

	"github.com/toolspan/toolspan/internal/model/jsonrpc"
)

const (
	// maxCutPayload is more than any build leaves of a payload that it cuts.
	maxCutPayload = 16 << 10
	// maxOffCentre is how much the lengths of the two ends of such a payload can differ.
	maxOffCentre = 2
	// sizeBits bounds the size that a mark may claim, so that sums of sizes cannot overflow.
	sizeBits = 48
)

// cutMark stands where the middle of a payload was left out, by Desktop or by package tail.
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

// readCut reads a payload whose middle has been left out. In valid JSON, a mark counts only at the centre,
// where Desktop would put it. One elsewhere is part of a tool's output.
func readCut(payload string) (jsonrpc.Message, bool) {
	// This search spares most payloads the pattern. It is fast because it begins with a rare byte.
	if len(payload) > maxCutPayload || !strings.Contains(payload, "]...") {
		return jsonrpc.Message{}, false
	}
	match, offCentre := centralMark(payload)
	if match == nil || offCentre > maxOffCentre && gjson.Valid(payload) {
		return jsonrpc.Message{}, false
	}
	head, mark, tail := payload[:match[0]], payload[match[0]:match[1]], payload[match[1]:]
	message, ok := jsonrpc.ParseCut(head, mark, tail)
	if !ok {
		return jsonrpc.Message{}, false
	}
	missing, _ := strconv.ParseInt(payload[match[2]:match[3]], 10, sizeBits) // too large a number gives the largest
	message.Size = int64(len(head)+len(tail)) + missing
	return message, true
}

// centralMark returns the submatch indexes of the mark nearest to the centre, or nil,
// and by how much the text on one side of it is longer than that on the other.
func centralMark(payload string) (match []int, offCentre int) {
	offCentre = len(payload)
	for _, candidate := range cutMark.FindAllStringSubmatchIndex(payload, -1) {
		difference := utf16Length(payload[:candidate[0]]) - utf16Length(payload[candidate[1]:])
		if off := max(difference, -difference); off < offCentre {
			match, offCentre = candidate, off
		}
	}
	return match, offCentre
}

// utf16Length measures text as JavaScript does.
func utf16Length(text string) int {
	length := 0
	for _, r := range text {
		length += utf16.RuneLen(r)
	}
	return length
}

// readSummary reads the likes of `method="tools/call" id=5 params` and `id=9 error(code=-32603)`.
func readSummary(summary string) []jsonrpc.Message {
	message := jsonrpc.Message{Opaque: true}
	if rest, found := strings.CutPrefix(summary, "method="); found {
		method := gjson.Parse(rest)
		if method.Str == "" || !gjson.Valid(method.Raw) {
			return nil
		}
		message.Method = method.Str
		summary = strings.TrimPrefix(rest[len(method.Raw):], " ")
	}
	if rest, found := strings.CutPrefix(summary, "id="); found {
		id, spelling := readSummaryID(rest)
		message.ID = id
		message.HasID = spelling != "" && spelling != "null"
		summary = strings.TrimPrefix(rest[len(spelling):], " ")
	}
	switch {
	case message.Method != "" && message.HasID:
		message.Kind = jsonrpc.Request
	case message.Method != "":
		message.Kind = jsonrpc.Notification
	case strings.HasPrefix(summary, "result"):
		message.Kind = jsonrpc.Response
	case strings.HasPrefix(summary, "error"):
		message.Kind = jsonrpc.Response
		message.Failed = true
		if code, _, closed := strings.Cut(strings.TrimPrefix(summary, "error(code="), ")"); closed {
			message.Code = code
		}
	default:
		return nil
	}
	return []jsonrpc.Message{message}
}

// readSummaryID reads the JSON string or the word that begins a text.
func readSummaryID(text string) (id jsonrpc.ID, spelling string) {
	if value := gjson.Parse(text); value.Type == gjson.String {
		return jsonrpc.ID{Text: value.Str, Quoted: true}, value.Raw
	}
	word, _, _ := strings.Cut(text, " ")
	return jsonrpc.ID{Text: word}, word
}
