package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/tidwall/gjson"
	_ "modernc.org/sqlite"

	"github.com/toolspan/toolspan/internal/base/testkit"
)

func (w *world) post(s *server, path string, body any, headers ...string) (int, string) {
	text, isText := body.(string)
	if !isText {
		text = jsonOf(body)
	}
	return request(w.Context(), http.MethodPost, "http://"+s.activity+path, []byte(text), append(headers, "Content-Type", "application/json")...)
}

func TestActivityEventsAndUploads(t *testing.T) {
	w := parallel(t)
	s := w.serve()
	secret := testkit.Token(6)
	for _, path := range []string{"/health", "/healthz"} {
		_, body := request(t.Context(), http.MethodGet, "http://"+s.activity+path, nil)
		assert.JSONEq(t, `{"status":"ok"}`, body)
	}
	plot := testkit.PNG(200)
	link := "https://files.example.com/a.csv?token=" + testkit.Random(1, 32, testkit.Alnum)
	event := object{
		"type": "code_executed", "server": "lab", "id": "e1", "session_id": nil, "description": "Ran it", "code": "key = '" + secret + "'", "novel": object{"x": 1},
		"displays":  []any{object{"mime_type": "image/png", "data": plot}, object{"mime_type": "text/html", "data": "<p>" + secret + strings.Repeat("<br>", 10_000)}},
		"artifacts": []any{object{"name": "a.csv", "download_url": link}},
	}
	entry := object{"timestamp": "2026-02-18T08:46:22.123456", "user_id": "sales", "tool_name": "move_file", "parameters": object{"to": "b.txt"}, "success": false, "error_message": "no such file", "duration_ms": 12.5}
	for round := range 2 {
		_, body := w.post(s, "/events", event)
		assert.JSONEq(t, `{"status":"ok"}`, body)
		w.post(s, "/events", object{"type": "brand_new", "server": "lab"})
		_, body = w.post(s, "/logs/upload", object{"logs": []any{entry, entry, object{"timestamp": "2026-02-18T09:00:00Z", "tool_name": "b", "server": "files", "source": "remote", "success": true}}})
		assert.JSONEq(t, `{"status":"success","uploaded_count":3}`, body)
		w.await("SELECT type, count() FROM events GROUP BY type ORDER BY type", fmt.Sprint("brand_new|", round+1), "code_executed|1")
	}
	w.await("SELECT time, server, tool, user, outcome, duration_ms, source, arguments, seen_by FROM calls ORDER BY time",
		`2026-02-18T08:46:22.123456Z|upload|move_file|sales|tool_error|12.5|local|{"to":"b.txt"}|["upload"]`,
		`2026-02-18T08:46:22.123456Z|upload|move_file|sales|tool_error|12.5|local|{"to":"b.txt"}|["upload"]`, `2026-02-18T09:00:00Z|files|b||ok||remote||["upload"]`)
	stored := gjson.Parse(w.rows("SELECT attributes FROM events WHERE type = 'code_executed'")[0]).Map()
	assert.Equal(t, plot, gjson.Get(stored["toolspan.displays"].Str, "0.data").Str)
	assert.Equal(t, "<p>[REDACTED:github-token]"+strings.Repeat("<br>", 10_000), gjson.Get(stored["toolspan.displays"].Str, "1.data").Str)
	assert.Equal(t, link, gjson.Get(stored["toolspan.downloads"].Str, "0").Str)
	assert.JSONEq(t, `{"x":1}`, stored["toolspan.detail.novel"].Str)
	testkit.NoFileHolds(t, w.data, secret)

	for want, bad := range map[string]struct {
		path string
		body any
	}{
		"server is required":                    {"/events", object{"type": "x"}},
		"timestamp must be":                     {"/events", object{"type": "x", "server": "y", "timestamp": 1.7e12}},
		"not valid JSON":                        {"/events", strings.Repeat("[", 1<<20)},
		"logs[1].duration_ms must be a number":  {"/logs/upload", object{"logs": []any{entry, object{"timestamp": 1, "tool_name": "a", "duration_ms": "slow"}}}},
		"logs[0].tool_name is required":         {"/logs/upload", object{"logs": []any{object{"timestamp": 1}}}},
		"logs must be a list":                   {"/logs/upload", object{"logs": 3}},
		"the request is larger than 33554432 b": {"/events", strings.Repeat(" ", 33<<20)},
	} {
		status, body := w.post(s, bad.path, bad.body)
		assert.Equal(t, 4, status/100, want)
		assert.Contains(t, body, want)
	}
	status, _ := w.post(s, "/events", event, "Origin", "https://example.com")
	assert.Equal(t, http.StatusForbidden, status)
}
