// Package activity takes a server's events, and gives them to toolspan's live feed with their secrets masked.
// Publishing never blocks and never fails: an event that cannot be sent is dropped and counted.
package activity

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/toolspan/toolspan/internal/process/redact"
)

// URLEnv names the receiver, as in http://127.0.0.1:8030. Setting it is the consent to send what the events hold.
const URLEnv = "ACTIVITY_UI_URL"

const (
	maxQueued = 1024
	timeout   = 2 * time.Second
	// maxDrained is how much of a response is read, so that its connection can be used again.
	maxDrained = 4096
)

// Publisher sends one server's events. It is safe for concurrent use, and nil does nothing.
type Publisher struct {
	server, url string
	queue       chan []byte
	closing     chan struct{}
	closed      atomic.Bool
	done        chan struct{}
	dropped     atomic.Int64
}

// New returns a publisher for a server, or nil if URLEnv is unset.
func New(server string) *Publisher {
	url := os.Getenv(URLEnv)
	if url == "" {
		return nil
	}
	p := &Publisher{
		server:  server,
		url:     strings.TrimRight(url, "/") + "/events",
		queue:   make(chan []byte, maxQueued),
		closing: make(chan struct{}),
		done:    make(chan struct{}),
	}
	go p.run()
	return p
}

// Fields are an event's own, such as description, session_id, code or stdout.
type Fields map[string]any

// Publish queues an event of a type, such as code_executed.
func (p *Publisher) Publish(kind string, fields Fields) {
	if p == nil {
		return
	}
	event := Fields{"timestamp": float64(time.Now().UnixMicro()) / 1e6}
	maps.Copy(event, fields)
	event["type"] = kind
	event["server"] = p.server
	body, err := json.Marshal(event)
	if err != nil || p.closed.Load() {
		p.dropped.Add(1)
		return
	}
	select {
	case p.queue <- body:
	default:
		p.dropped.Add(1)
	}
}

// Dropped returns how many events were not delivered.
func (p *Publisher) Dropped() int64 {
	if p == nil {
		return 0
	}
	return p.dropped.Load()
}

// Close sends what is queued, for as long as ctx lasts.
func (p *Publisher) Close(ctx context.Context) {
	if p == nil {
		return
	}
	if !p.closed.Swap(true) {
		close(p.closing)
	}
	select {
	case <-p.done:
	case <-ctx.Done():
	}
}

func (p *Publisher) run() {
	defer close(p.done)
	for {
		select {
		case body := <-p.queue:
			p.send(body)
		case <-p.closing:
			for len(p.queue) > 0 {
				p.send(<-p.queue)
			}
			return
		}
	}
}

func (p *Publisher) send(body []byte) {
	if !p.post(masked(body)) {
		p.dropped.Add(1)
	}
}

// post reports whether the receiver took an event.
func (p *Publisher) post(body []byte) bool {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, p.url, bytes.NewReader(body))
	if err != nil {
		return false
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, maxDrained)
	return response.StatusCode < http.StatusMultipleChoices
}

// masked redacts an event before it leaves, except for its pictures and links, which the receiver knows how to keep.
func masked(body []byte) []byte {
	var event map[string]json.RawMessage
	_ = json.Unmarshal(body, &event) // Publish encoded it.
	safe := map[string]json.RawMessage{}
	for name, value := range event {
		if name == "displays" || name == "artifacts" || name == "saved_files" {
			safe[name] = value
			continue
		}
		// Each field is redacted as an object of its own, so that its name counts and it gets the whole cap.
		field, _ := json.Marshal(map[string]json.RawMessage{name: value})
		_ = json.Unmarshal([]byte(redact.Default().Text(string(field))), &safe) // This adds the field, and valid JSON stays valid.
	}
	encoded, _ := json.Marshal(safe)
	return encoded
}
