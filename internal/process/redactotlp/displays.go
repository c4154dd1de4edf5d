package redactotlp

import (
	"encoding/base64"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/process/redact"
)

// An event's rich outputs and links have limits of their own, since the content cap would ruin them.
const (
	maxDisplayBytes = 8 << 20
	maxDisplays     = 100
	maxLinkBytes    = 8192
	maxLinks        = 1000
)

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
	room := maxDisplayBytes
	gjson.Parse(list).ForEach(func(_, item gjson.Result) bool {
		d := display{
			MimeType: redactor.Message(item.Get("mime_type").Str),
			Dropped:  redactor.Message(item.Get("dropped").Str),
		}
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
		return len(kept) < maxDisplays
	})
	return mcpspan.Encode(kept)
}

// isPicture reports whether data is the base64 of a picture, going by its bytes and not by its declared type.
func isPicture(data string) bool {
	decoded, err := base64.StdEncoding.DecodeString(data)
	return err == nil && strings.HasPrefix(http.DetectContentType(decoded), "image/")
}

// redactMarkup redacts HTML or SVG as text, but keeps the pictures in its data URLs.
func redactMarkup(redactor *redact.Redactor, text string) string {
	parts := strings.SplitAfter(text, ";base64,")
	for i, part := range parts {
		end := strings.IndexAny(part, `"')`)
		if i == 0 || end < 0 || !isPicture(strings.TrimSpace(part[:end])) {
			end = 0
		}
		parts[i] = part[:end] + redactor.Whole(part[end:], maxDisplayBytes)
	}
	return strings.Join(parts, "")
}

// downloads keeps an event's links whole, access tokens and all, since they are of no use otherwise.
// A link that is not fit to keep becomes "", so that the others keep their places.
func downloads(list string) string {
	var links []string
	_ = json.Unmarshal([]byte(list), &links) // What is not a list of strings is dropped.
	links = links[:min(len(links), maxLinks)]
	for i, link := range links {
		if !isWebLink(link) {
			links[i] = ""
		}
	}
	return mcpspan.Encode(links)
}

// isWebLink reports whether a link is an HTTP URL of a sane length with no login in it.
func isWebLink(link string) bool {
	parsed, err := url.Parse(link)
	if err != nil {
		return false
	}
	return (parsed.Scheme == "http" || parsed.Scheme == "https") && parsed.User == nil && len(link) <= maxLinkBytes
}
