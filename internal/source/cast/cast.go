// Package cast reads cast.db, the SQLite database in which the CAST agent framework keeps its sessions, runs,
// routing events and memories. It never writes, and finds the columns at run time.
package cast

import (
	"bytes"
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/zeebo/xxh3"
	_ "modernc.org/sqlite" // the driver

	"github.com/toolspan/toolspan/internal/deliver"
	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/model/pairing"
	"github.com/toolspan/toolspan/internal/process/redact"
	"github.com/toolspan/toolspan/internal/source/emit"
)

// DefaultPath returns where CAST keeps its database.
func DefaultPath() string {
	home, _ := os.UserHomeDir()
	return cmp.Or(os.Getenv("CAST_DB_PATH"), filepath.Join(home, ".claude", "cast.db"))
}

// Recognise reports whether a file's head is that of a SQLite database that may be CAST's.
func Recognise(path string, head []byte) bool {
	return bytes.HasPrefix(head, []byte("SQLite format 3\x00")) && (bytes.Contains(head, []byte("agent_runs")) || filepath.Base(path) == "cast.db")
}

// Reader emits the rows that are new or changed since it last read.
type Reader struct {
	redactor *redact.Redactor
	outbox   *emit.Outbox
	// seen holds a hash of each row's values.
	seen  map[uint64]bool
	stamp string
}

// NewReader returns a reader that delivers to sink.
func NewReader(sink deliver.Sink, redactor *redact.Redactor, host, user string) *Reader {
	return &Reader{redactor: redactor, outbox: emit.NewOutbox(emit.Source{Observer: pairing.Observer{SeenBy: mcpspan.ByCAST, User: user}, Host: host}, sink)}
}

type row map[string]string

var tables = []struct {
	name  string
	event func(*Reader, row) emit.Event
}{{"sessions", (*Reader).session}, {"agent_runs", (*Reader).run}, {"routing_events", (*Reader).routing}, {"agent_memories", (*Reader).memory}}

// Read reads the database, unless it is missing or untouched. After an error, the next call tries the same rows again.
func (r *Reader) Read(ctx context.Context, path string) error {
	var stamp string
	for _, file := range []string{path, path + "-wal"} {
		if info, err := os.Stat(file); err == nil && info.Size() > 0 {
			stamp += fmt.Sprint(file, info.Size(), info.ModTime())
		}
	}
	if stamp == r.stamp || stamp == "" {
		return nil
	}
	absolute, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	address := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(absolute), "/"), RawQuery: "mode=ro&_pragma=busy_timeout(5000)"}
	db, err := sql.Open("sqlite", address.String())
	if err != nil {
		return err
	}
	defer db.Close()
	seen := make(map[uint64]bool, len(r.seen))
	for _, table := range tables {
		var events []emit.Event
		err := scan(ctx, db, table.name, func(sum uint64, values func() row) {
			if seen[sum] = true; !r.seen[sum] {
				events = append(events, table.event(r, values()))
			}
		})
		if err != nil {
			return fmt.Errorf("reading %s in %s: %w", table.name, path, err)
		}
		// Delivery can wait for long, and a reader that waits inside a query keeps the owner's log from being folded in.
		for some := range slices.Chunk(events, 10_000) {
			for _, event := range some {
				if event.Server = "cast"; !event.Time.IsZero() {
					event.Extra[mcpspan.Revision] = time.Now().UnixMicro()
					r.outbox.AddEvent(event)
				}
			}
			if err := r.outbox.Deliver(ctx); err != nil {
				r.outbox.Take()
				return err
			}
		}
	}
	r.seen, r.stamp = seen, stamp
	return nil
}

func scan(ctx context.Context, db *sql.DB, table string, take func(sum uint64, values func() row)) error {
	var exists bool
	if err := db.QueryRowContext(ctx, "SELECT count(*) > 0 FROM sqlite_master WHERE name = ?", table).Scan(&exists); err != nil || !exists {
		return err
	}
	rows, err := db.QueryContext(ctx, "SELECT * FROM "+table) //nolint:gosec // one of the four names above
	if err != nil {
		return err
	}
	defer rows.Close()
	names, err := rows.Columns()
	cells, pointers := make([]sql.NullString, len(names)), make([]any, len(names))
	for i := range cells {
		pointers[i] = &cells[i]
	}
	for err == nil && rows.Next() {
		err = rows.Scan(pointers...)
		sum := xxh3.HashString(table)
		for _, cell := range cells {
			sum = xxh3.HashStringSeed(cell.String, sum)
		}
		take(sum, func() row {
			values := row{}
			for i, name := range names {
				values[name] = cells[i].String
			}
			return values
		})
	}
	return cmp.Or(err, rows.Err())
}

// time reads the first of some columns that holds one. SQLite's own have no zone, and are UTC.
func (r row) time(columns ...string) time.Time {
	for _, column := range columns {
		text := strings.Replace(r[column], " ", "T", 1)
		for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04:05Z0700"} {
			if at, err := time.Parse(layout, text); err == nil {
				return at
			}
		}
	}
	return time.Time{}
}

// event makes an event with some of the row's columns as its details, which are content.
func (r *Reader) event(kind string, at time.Time, from row, text string, details ...string) emit.Event {
	event := emit.Event{
		ID: fmt.Sprint(kind, " ", from["id"], " ", from["session_id"]), Type: kind, Time: at, Session: r.redactor.Session(from["session_id"]), Extra: map[string]any{},
	}
	if r.redactor.KeepsContent("", "") {
		event.Text = r.redactor.Text(text)
		for _, column := range details {
			event.Extra[mcpspan.Detail+column] = r.redactor.Text(from[column])
		}
	}
	return event
}

func (r *Reader) session(from row) emit.Event {
	from["session_id"] = from["id"]
	return r.event(mcpspan.EventSession, from.time("started_at", "ended_at"), from, "Session in "+from["project"], "project", "project_root", "model", "ended_at")
}

func (r *Reader) routing(from row) emit.Event {
	return r.event(mcpspan.EventRouting, from.time("timestamp"), from, strings.TrimSpace(cmp.Or(from["action"], from["event_type"])+" "+from["matched_route"]),
		"prompt_preview", "action", "matched_route", "match_type", "pattern", "confidence", "project", "event_type", "data")
}

// memory makes an event of each version, since its time is that of the last update.
func (r *Reader) memory(from row) emit.Event {
	return r.event(mcpspan.EventMemory, from.time("updated_at", "created_at"), from, from["content"], "agent", "project", "type", "name", "description")
}

func (r *Reader) run(from row) emit.Event {
	began, ended := from.time("started_at", "ended_at"), from.time("ended_at")
	event := r.event(mcpspan.EventRun, began, from, "")
	name := r.redactor.Name
	unnamed := name(mcpspan.UnnamedRun + from["session_id"] + ":" + from["id"])
	cost, _ := strconv.ParseFloat(from["cost_usd"], 64)
	event.Extra = map[string]any{
		mcpspan.RunID: cmp.Or(name(from["agent_id"]), unnamed), mcpspan.Agent: name(from["agent"]), mcpspan.Conversation: event.Session,
		mcpspan.RunStatus: cmp.Or(name(from["status"]), "unknown"), mcpspan.RunCost: cost,
	}
	if from["agent_id"] != "" {
		event.Extra[mcpspan.RunReplaces] = unnamed
	}
	if ended.After(began) {
		event.Extra[mcpspan.RunMillis] = ended.Sub(began).Milliseconds()
	}
	return event
}
