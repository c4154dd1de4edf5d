package web

import (
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/toolspan/toolspan/internal/base/clock"
	"github.com/toolspan/toolspan/internal/storage/status"
)

// live pushes the parts of the Now page whenever they change. Each is sent whole, so nothing is missed across a restart.
func (s *Site) live(w http.ResponseWriter, v *visit) {
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("X-Accel-Buffering", "no")
	out, ctx := http.NewResponseController(w), v.request.Context()
	_ = out.SetReadDeadline(time.Time{})
	v.Range = "24h"
	data, sent := &nowData{visit: v}, map[string]string{}
	push := func(part string, read func()) {
		if read(); v.err != nil {
			return
		}
		if html, err := s.render(part, data); err == nil && string(html) != sent[part] {
			sent[part] = string(html)
			quoted, _ := json.Marshal(sent[part]) // on one line
			fmt.Fprintf(w, "event: %s\ndata: %s\n\n", part, quoted)
		}
	}
	var feedRevision, figuresRevision uint64
	var figuresAt time.Time
	fmt.Fprint(w, "retry: 1000\n\n")
	// Ending now and then makes the browser show that it is still signed in.
	for end := time.Now().Add(10 * time.Minute); time.Now().Before(end) && v.err == nil; {
		began := time.Now()
		revision, err := status.Revision(ctx, s.Reader)
		v.fail(http.StatusBadGateway, err)
		_ = out.SetWriteDeadline(began.Add(time.Minute))
		if revision != feedRevision || figuresAt.IsZero() {
			feedRevision = revision
			push("feed", data.readFeed)
			_ = out.Flush()
		}
		if age := time.Since(figuresAt); revision != figuresRevision && age > figuresEvery || age > quietEvery {
			figuresRevision, figuresAt = revision, time.Now()
			push("figures", data.readFigures)
			fmt.Fprint(w, ": alive\n\n")
		}
		v.fail(http.StatusOK, out.Flush())
		if !clock.Pause(ctx, max(watchEvery, min(time.Since(began), time.Second))) {
			return
		}
	}
}
