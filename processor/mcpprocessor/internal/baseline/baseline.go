// Package baseline remembers the lists that servers have shown, marks the span that shows a change,
// and gives each call the version of its tool.
package baseline

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/zeebo/xxh3"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.uber.org/zap"

	"github.com/toolspan/toolspan/internal/base/datadir"
	"github.com/toolspan/toolspan/internal/model/attr"
	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/process/drift"
)

// changeEvent names the span event of a changed definition.
const changeEvent = "mcp.definition.changed"

const (
	maxPages = 256
	maxLists = 32
	// maxServers bounds memory only. One that is forgotten is read from its file again.
	maxServers = 10_000
)

type key struct{ server, kind string }

// history is the recent pages of one server and kind. It is never changed, only replaced.
type history struct {
	Pages []*drift.Page
	Lists map[string][]drift.Item
}

// Baseline is safe for concurrent use.
type Baseline struct {
	dir    string
	logger *zap.Logger
	known  *lru.Cache[key, *history]
	// moving is held from reading a list until its batch is delivered, so that a change is marked once.
	moving sync.Mutex
}

// New returns a baseline that is kept in dir, or only in memory if dir is empty.
func New(dir string, logger *zap.Logger) *Baseline {
	known, _ := lru.New[key, *history](maxServers) // the size is positive
	return &Baseline{dir: dir, logger: logger, known: known}
}

// Pass marks the spans and delivers them. The baseline moves only if that succeeds, so a retry is marked again.
func (b *Baseline) Pass(ctx context.Context, traces ptrace.Traces, next consumer.Traces) error {
	shown := map[*drift.Page]ptrace.Span{}
	arrived := map[key][]*drift.Page{}
	for resource, span := range attr.Spans(traces) {
		if page, found := drift.ReadPage(resource, span); found {
			k := key{page.Server, page.Kind}
			shown[page], arrived[k] = span, append(arrived[k], page)
		}
	}
	if len(arrived) > 0 {
		b.moving.Lock()
		defer b.moving.Unlock()
	}
	staged := map[key]*history{}
	for k, pages := range arrived {
		staged[k] = b.get(k).with(pages)
		if len(staged[k].Lists) == 1 {
			continue
		}
		changes, _ := drift.Replay(staged[k].Pages)
		for _, change := range changes {
			if span, found := shown[change.Page]; found {
				mark(span, change)
			}
		}
	}
	b.stamp(traces, staged)
	if err := next.ConsumeTraces(ctx, traces); err != nil {
		return err
	}
	for k, moved := range staged {
		b.save(k, moved.trimmed())
	}
	return nil
}

func mark(span ptrace.Span, change drift.Change) {
	event := span.Events().AppendEmpty()
	event.SetName(changeEvent)
	event.SetTimestamp(span.EndTimestamp())
	for _, field := range [...][2]string{
		{"kind", change.Page.Kind}, {"name", change.Name}, {"change", change.Change}, {"severity", change.Severity},
		{"reasons", strings.Join(change.Reasons, "; ")}, {"diff", change.Diff}, {"version", change.To},
	} {
		attr.Put(event.Attributes(), "toolspan.definition."+field[0], field[1])
	}
}

func (b *Baseline) stamp(traces ptrace.Traces, staged map[key]*history) {
	byServer := map[string]*history{}
	for _, span := range attr.Spans(traces) {
		attributes := span.Attributes()
		server := attr.Text(attributes, mcpspan.Server)
		h := byServer[server]
		if h == nil {
			if h = staged[key{server, "tool"}]; h == nil {
				h = b.get(key{server, "tool"})
			}
			byServer[server] = h
		}
		if len(h.Pages) > 0 && attr.Text(attributes, mcpspan.Method) == mcpspan.ToolsCall {
			attr.Fill(attributes, mcpspan.ToolVersion, h.version(span))
		}
	}
}

// version returns the tool as its caller last saw it: in the same session if possible, and else on the same copy of the server.
func (h *history) version(span ptrace.Span) (version string) {
	text := func(key string) string { return attr.Text(span.Attributes(), key) }
	at, tool, session, user, serverVersion := span.StartTimestamp().AsTime(), text(mcpspan.Tool), text(mcpspan.SessionID), text(mcpspan.User), text(mcpspan.ServerVersion)
	best := -1
	for _, page := range slices.Backward(h.Pages) {
		likeness := 0
		for i, same := range [...]bool{page.User == user, page.Version == serverVersion, page.Session == session && session != ""} {
			if same {
				likeness |= 1 << i
			}
		}
		if likeness <= best || page.Time.After(at) {
			continue
		}
		if item, found := page.Find(tool); found {
			best, version = likeness, item.Version
		}
		if len(h.Lists) == 1 {
			break
		}
	}
	return version
}

func (h *history) with(pages []*drift.Page) *history {
	next := &history{Pages: slices.Concat(h.Pages, pages), Lists: map[string][]drift.Item{}}
	slices.SortStableFunc(next.Pages, func(a, b *drift.Page) int { return a.Time.Compare(b.Time) })
	for _, page := range next.Pages {
		next.Lists[page.Signature] = page.Items
	}
	return next
}

// trimmed keeps the latest pages, and the first of those that it drops, for calls that arrive late.
func (h *history) trimmed() *history {
	signatures := map[string]bool{}
	from := len(h.Pages)
	for ; from > 0 && len(h.Pages)-from < maxPages && len(signatures) < maxLists; from-- {
		signatures[h.Pages[from-1].Signature] = true
	}
	first := from
	for first > 0 && h.Pages[first-1].Signature == h.Pages[from].Signature {
		first--
	}
	return new(history).with(slices.Concat(h.Pages[first:min(first+1, from)], h.Pages[from:]))
}

func (b *Baseline) path(k key) string {
	return filepath.Join(b.dir, fmt.Sprintf("%s-%016x.json", k.kind, xxh3.HashString(k.server)))
}

func (b *Baseline) get(k key) *history {
	if h, found := b.known.Get(k); found {
		return h
	}
	h := &history{}
	if b.dir != "" && k.server != "" {
		if err := datadir.LoadJSON(b.path(k), h); err != nil {
			b.logger.Warn("Starting a new baseline", zap.Error(err))
			h = &history{}
		}
	}
	for _, page := range h.Pages {
		page.Items = h.Lists[page.Signature]
	}
	if earlier, found, _ := b.known.PeekOrAdd(k, h); found {
		return earlier
	}
	return h
}

func (b *Baseline) save(k key, h *history) {
	before := b.get(k)
	b.known.Add(k, h)
	// Most pages repeat what the same caller was shown before, and are not worth a write.
	last := h.Pages[len(h.Pages)-1]
	repeat := len(h.Lists) == len(before.Lists) && len(before.Pages) > 0 && before.Pages[len(before.Pages)-1].Signature == last.Signature &&
		slices.ContainsFunc(before.Pages, func(p *drift.Page) bool {
			return p.User == last.User && p.Host == last.Host && p.Signature == last.Signature
		})
	if b.dir == "" || repeat {
		return
	}
	if err := datadir.SaveJSON(b.path(k), h); err != nil {
		b.logger.Warn("The baseline of definitions was not saved", zap.Error(err))
	}
}
