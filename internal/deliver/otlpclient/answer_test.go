package otlpclient

import (
	"bytes"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/toolspan/toolspan/internal/base/terminal"
)

func FuzzAnAnswerGivesOnlyHarmlessText(f *testing.F) {
	f.Add(200, protobufType, []byte("\x0a\x07\x08\x02\x12\x03\x1b[m"))
	f.Add(200, "application/json", []byte(`{"partialSuccess":{"rejectedSpans":"-1","errorMessage":"a\nb"}}`))
	f.Add(400, protobufType, []byte("\x12\x02\r\n"))
	f.Add(503, "text/plain", []byte("\xff\u202e"))
	f.Fuzz(func(t *testing.T, code int, contentType string, body []byte) {
		response := &http.Response{StatusCode: code, Header: http.Header{"Content-Type": {contentType}}, Body: io.NopCloser(bytes.NewReader(body))}
		taken, err := answer{Response: response, host: "host"}.read(spans)
		text := taken.message
		if err != nil {
			text = err.Error()
		}
		assert.GreaterOrEqual(t, taken.rejected, int64(0))
		assert.False(t, strings.ContainsFunc(text, terminal.Hidden), "%q", text)
	})
}
