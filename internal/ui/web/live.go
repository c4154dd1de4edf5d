package web

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"time"
)

const (
	// aliveEvery keeps a quiet connection open through proxies, and tells the page's script that it still is.
	aliveEvery = 10 * time.Second
	// streamLasts makes the browser reconnect now and then, and so pass again through a proxy that signs people in.
	streamLasts = 10 * time.Minute
	// writePatience is how long a browser may take to receive one update.
	writePatience = time.Minute
)

// stream sends the parts of the Now page to one browser, as server-sent events.
type stream struct {
	out     io.Writer
	control *http.ResponseController
	// sent is the HTML that the browser has of each part.
	sent map[string]string
}

// live pushes the parts of the Now page whenever they change. Each is sent whole, so nothing is missed across a restart,
// and a slow browser skips to the latest. A failure only ends the stream, and the browser then asks for a new one.
func live(ctx context.Context, w http.ResponseWriter, v *visit) error {
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("X-Accel-Buffering", "no")
	ctx, cancel := context.WithTimeout(ctx, streamLasts)
	defer cancel()
	shown := v.site.watcher.join(v)
	defer v.site.watcher.leave(shown)
	s := &stream{out: w, control: http.NewResponseController(w), sent: map[string]string{}}
	s.follow(ctx, shown)
	return nil
}

func (s *stream) follow(ctx context.Context, shown *board) {
	_ = s.control.SetReadDeadline(time.Time{}) // a writer that has no deadlines needs none lifted
	for {
		parts, changed := shown.look()
		if err := s.send(parts); err != nil {
			return
		}
		select {
		case <-changed:
		case <-time.After(aliveEvery):
		case <-shown.ended:
			return
		case <-ctx.Done():
			return
		}
	}
}

// send gives the browser the parts that it lacks. Once it has them all, the event "alive" follows.
func (s *stream) send(parts map[string]string) error {
	_ = s.control.SetWriteDeadline(time.Now().Add(writePatience))
	for _, part := range liveParts {
		html, isRead := parts[part.template]
		if had, isSent := s.sent[part.template]; !isRead || isSent && had == html {
			continue
		}
		s.sent[part.template] = html
		oneLine, err := json.Marshal(html)
		if err != nil {
			return err
		}
		fmt.Fprintf(s.out, "event: %s\ndata: %s\n\n", part.template, oneLine)
	}
	if len(s.sent) == len(liveParts) {
		fmt.Fprint(s.out, "event: alive\ndata:\n\n")
	}
	return s.control.Flush()
}
