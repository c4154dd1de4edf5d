// Package desktoplog reads Claude Desktop's MCP logs, of every era, into calls and events.
// The format is undocumented; receiver/desktoplogreceiver/README.md describes what is relied on.
package desktoplog

import (
	"cmp"
	"context"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/toolspan/toolspan/internal/deliver"
	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/model/pairing"
	"github.com/toolspan/toolspan/internal/process/redact"
	"github.com/toolspan/toolspan/internal/source/emit"
)

const (
	batchRecords = 10_000
	batchBytes   = 16 << 20
	maxEntry     = 4 << 10
)

// Parser implements tail.Parser. It encodes as JSON, which holds its open calls, redacted.
type Parser struct {
	redactor    *redact.Redactor
	outbox      *emit.Outbox
	bytes       int
	connections map[connectionKey]*connection
}

type connectionKey struct {
	dir, server string
	echo        bool
}

// File is what the parser remembers about one file.
type File struct {
	// Server, Echo and Time are those of the last entry. Stderr has no prefix, and takes them from there.
	Server string
	Echo   bool      `json:",omitempty"`
	Time   time.Time `json:",omitzero"`
	// Stderr counts the lines of stderr since the time last changed.
	Stderr int          `json:",omitempty"`
	Secret redact.Lines `json:",omitzero"`
	// Continued is set inside an entry of several lines, and Error holds it so far if it is worth keeping.
	Continued bool        `json:",omitempty"`
	Error     *emit.Event `json:",omitempty"`
}

// NewParser returns a parser that delivers to sink. The host is empty for logs that may come from another machine.
func NewParser(sink deliver.Sink, redactor *redact.Redactor, host string) *Parser {
	source := emit.Source{Observer: pairing.Observer{SeenBy: mcpspan.ByDesktop, Position: mcpspan.AtClient, Transport: mcpspan.Pipe}, Host: host}
	return &Parser{redactor: redactor, outbox: emit.NewOutbox(source, sink), connections: map[connectionKey]*connection{}}
}

// Order implements tail.Parser.
func (*Parser) Order(head []byte) string { return Order(head) }

// Order puts a rotated file before its successor. Names cannot, since a server's name may end in a digit.
func Order(head []byte) string {
	if first, found := firstEntry(head); found {
		return first.time.UTC().Format("20060102150405.000")
	}
	return "~"
}

// Line implements tail.Parser. It skips none, since a server's stderr can be anything.
func (p *Parser) Line(path string, file *File, raw []byte, ended bool) error {
	p.bytes += len(raw)
	line := string(raw)
	if file.Server == "" {
		if name := serverName.FindStringSubmatch(filepath.Base(path)); name != nil {
			file.Server = p.redactor.Name(name[1])
		}
	}
	e, ok := parseEntry(strings.TrimLeft(line, " \t"))
	if !ok || !e.certain && !file.owns(e) {
		at, inside, found := findEntry(line)
		if !found {
			p.unprefixed(path, file, line)
			return nil
		}
		p.unprefixed(path, file, line[:at])
		e = inside
	}
	p.entry(path, file, e, ended)
	return nil
}

// owns reports whether an unfamiliar message has the prefix that Desktop uses in this file.
func (f *File) owns(e entry) bool {
	if f.Echo {
		return e.echo
	}
	return !e.echo && e.level != "" && strings.EqualFold(e.server, f.Server)
}

func (p *Parser) entry(path string, file *File, e entry, ended bool) {
	e.server = p.redactor.Name(e.server)
	c := p.connection(connectionKey{filepath.Dir(path), e.server, e.echo})
	// Lines are out of order by milliseconds. More than that, and the same history is being read again.
	if back := c.Last.Sub(e.time); back > lateClose || back > 100*time.Millisecond && file.Time.IsZero() {
		c.tracker.Announce(c.Last.Add(time.Hour))
		delete(p.connections, connectionKey{c.Dir, c.Server, c.Echo})
		c = p.connection(connectionKey{c.Dir, c.Server, c.Echo})
	}
	if !e.time.Equal(file.Time) {
		file.Stderr = 0
	}
	file.Server, file.Echo, file.Time, file.Continued, file.Error = c.Server, e.echo, e.time, false, nil

	for prefix, side := range sides {
		if payload, found := strings.CutPrefix(e.message, prefix); found {
			for _, message := range readPayload(payload) {
				// In a summary that stops at its id, that id may have lost a digit.
				if ended || !message.Opaque || !strings.HasSuffix(payload, "id="+message.ID.Text) {
					c.traffic(side, message, e.time)
				}
			}
			return
		}
	}
	if ended || e.certain {
		p.lifecycle(c, file, e)
	}
}

var sides = map[string]pairing.Side{fromClient: pairing.Client, fromServer: pairing.Server}

func (p *Parser) lifecycle(c *connection, file *File, e entry) {
	text, _, _ := strings.Cut(e.message, " { metadata:")
	c.closed(text, e.time)
	if file.Continued = strings.HasSuffix(text, " {") || strings.HasSuffix(text, "[") || text == "{"; file.Continued {
		text = strings.TrimSuffix(strings.TrimSuffix(text, " {"), " with args and path:")
	}
	id := c.identify(e.time, text[:min(len(text), len(starting))])
	event := emit.Event{
		ID: hex.EncodeToString(id[:16]), Type: mcpspan.EventInfo, Time: e.time, Server: c.Server,
		Session: c.tracker.Peers.Session, Text: p.redactor.Capped(text, maxEntry), Echo: c.Echo,
	}
	switch {
	case e.level == "error" || strings.HasPrefix(text, serverGone+" unexpectedly"):
		event.Type, event.Severity = mcpspan.EventError, plog.SeverityNumberError
		if file.Continued && !strings.HasSuffix(e.message, " {") {
			file.Error = &event
		}
	case text == starting || strings.HasPrefix(text, connecting):
		event.Type, event.Session = mcpspan.EventStart, ""
	case strings.HasPrefix(text, serverGone):
		event.Type = mcpspan.EventExit
	}
	p.outbox.AddEvent(event)
}

// unprefixed takes a line that continues an entry or, failing that, is the server's stderr.
func (p *Parser) unprefixed(path string, file *File, line string) {
	if strings.TrimSpace(line) == "" {
		return
	}
	if file.Continued && strings.ContainsAny(line[:1], " \t}]") {
		closes := line[0] == '}' || line[0] == ']'
		if file.Error != nil && len(file.Error.Text) < maxEntry {
			file.Error.Text += " " + p.redactor.Message(strings.TrimSuffix(strings.TrimSpace(line), " {"))
		}
		if closes && file.Error != nil {
			p.outbox.AddEvent(*file.Error) // the longer text replaces the first line
			file.Error = nil
		}
		file.Continued = !closes || strings.HasSuffix(line, " {")
		return
	}
	file.Continued, file.Error = false, nil
	if file.Echo || file.Server == "" || !p.redactor.KeepsContent(file.Server, "") {
		return
	}
	// Before the first entry there is no time at all. The nanoseconds keep the lines in order.
	file.Stderr++
	at := cmp.Or(file.Time, time.Unix(0, 0))
	p.outbox.AddEvent(emit.Event{
		ID: fmt.Sprintf("stderr-%d", file.Stderr), Type: mcpspan.EventStderr, Time: at.Add(time.Duration(file.Stderr)), Server: file.Server,
		Session: p.connection(connectionKey{filepath.Dir(path), file.Server, false}).tracker.Peers.Session,
		Text:    file.Secret.Next(p.redactor, line),
	})
}

func (p *Parser) connection(key connectionKey) *connection {
	if p.connections[key] == nil {
		p.adopt(&connection{Dir: key.dir, Server: strings.Clone(key.server), Echo: key.echo})
	}
	return p.connections[key]
}

func (p *Parser) adopt(c *connection) {
	c.tracker = &pairing.Tracker{Peers: c.Peers, Name: c.Server, Redactor: p.redactor, Tasks: new(pairing.Tasks)}
	c.tracker.Emit = func(call *pairing.Call) {
		if attributes := p.outbox.AddCall(c.Server, call); c.Echo {
			attributes.PutBool(mcpspan.Echo, true)
		}
	}
	for _, call := range c.Open {
		c.tracker.Restore(call)
	}
	p.connections[connectionKey{c.Dir, c.Server, c.Echo}] = c
}

// Full implements tail.Parser.
func (p *Parser) Full() bool { return p.outbox.Len() >= batchRecords || p.bytes >= batchBytes }

// Deliver implements tail.Parser. Calls that are still open go out as pending.
func (p *Parser) Deliver(ctx context.Context) error {
	for _, c := range p.connections {
		c.tracker.Announce(time.Unix(1<<40, 0))
	}
	p.bytes = 0
	return p.outbox.Deliver(ctx)
}

// MarshalJSON saves the connections.
func (p *Parser) MarshalJSON() ([]byte, error) {
	var saved []*connection
	for _, c := range p.connections {
		saved = append(saved, c.snapshot())
	}
	return json.Marshal(saved)
}

// UnmarshalJSON restores them.
func (p *Parser) UnmarshalJSON(data []byte) error {
	var saved []*connection
	err := json.Unmarshal(data, &saved)
	for _, c := range saved {
		p.adopt(c)
	}
	return err
}
