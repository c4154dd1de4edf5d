package redactotlp

import (
	"encoding/base64"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/process/redact"
)

// maxDisplays is the limit on one event's rich outputs, which the content cap would ruin.
const maxDisplays = 8 << 20

// bodyIsMessage reports whether a record's body is kept, short, even when content is not.
func bodyIsMessage(record plog.LogRecord) bool {
	name := record.EventName()
	return slices.Contains(mcpspan.MessageEvents, name) ||
		record.SeverityNumber() >= plog.SeverityNumberError && name != mcpspan.EventStderr && name != mcpspan.EventStdout
}

// display is one rich output. Data is base64 for a picture, and otherwise text.
type display struct {
	MimeType string `json:"mime_type"`
	Data     string `json:"data"`
	// Dropped says why there is no data.
	Dropped string `json:"dropped,omitempty"`
}

// displays keeps real pictures as they are, and redacts all else as text.
func displays(redactor *redact.Redactor, list string) string {
	var kept []display
	room := maxDisplays
	gjson.Parse(list).ForEach(func(_, item gjson.Result) bool {
		d := display{MimeType: redactor.Message(item.Get("mime_type").Str), Dropped: redactor.Message(item.Get("dropped").Str)}
		switch data := item.Get("data").String(); {
		case len(data) > room:
			d.Dropped = "larger than the 8 MiB kept of an event's outputs"
		case isPicture(data):
			d.Data = data
		default:
			d.Data = redactMarkup(redactor, data)
		}
		room -= len(d.Data)
		kept = append(kept, d)
		return len(kept) < 100
	})
	return mcpspan.Encode(kept)
}

func isPicture(data string) bool {
	decoded, err := base64.StdEncoding.DecodeString(data)
	return err == nil && strings.HasPrefix(http.DetectContentType(decoded), "image/")
}

// redactMarkup spares the pictures inside HTML and SVG.
func redactMarkup(redactor *redact.Redactor, text string) string {
	parts := strings.SplitAfter(text, ";base64,")
	for i, part := range parts {
		end := strings.IndexAny(part, `"')`)
		if i == 0 || end < 0 || !isPicture(strings.TrimSpace(part[:end])) {
			end = 0
		}
		parts[i] = part[:end] + redactor.Whole(part[end:], maxDisplays)
	}
	return strings.Join(parts, "")
}

// downloads keeps an event's links whole, access tokens and all, since they are of no use otherwise.
func downloads(list string) string {
	var links []string
	_ = json.Unmarshal([]byte(list), &links) // anything else is dropped
	for i, link := range links {
		if u, err := url.Parse(link); err != nil || u.Scheme != "http" && u.Scheme != "https" || u.User != nil || len(link) > 8192 {
			links[i] = ""
		}
	}
	return mcpspan.Encode(links[:min(len(links), 1000)])
}
