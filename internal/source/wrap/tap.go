package wrap

import (
	"cmp"
	"encoding/hex"
	"errors"
	"path"
	"runtime"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/plog"
	"golang.org/x/time/rate"

	"github.com/toolspan/toolspan/internal/model/jsonrpc"
	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/model/pairing"
	"github.com/toolspan/toolspan/internal/process/redact"
	"github.com/toolspan/toolspan/internal/source/emit"
	"github.com/toolspan/toolspan/internal/source/recorder"
)

const (
	// nameWait is how long events wait for the server to say its name.
	nameWait = 10 * time.Second
	// A server may print linesAtOnce lines, and linesPerSecond after that. More are passed on but not recorded.
	linesAtOnce    = 2000
	linesPerSecond = 200
)

var errChatty = errors.New("the server printed more than 200 lines a second")

// tap turns the streams' lines into calls and events. Its state belongs to the recorder's goroutine.
type tap struct {
	Options
	recorder *recorder.Recorder
	tracker  pairing.Tracker
	started  time.Time
	printing *rate.Limiter
	held     []emit.Event
	answered bool
}

func newTap(opts Options) *tap {
	t := &tap{Options: opts, started: time.Now(), printing: rate.NewLimiter(linesPerSecond, linesAtOnce)}
	t.tracker = pairing.Tracker{Name: opts.Name, Redactor: opts.Redactor, Tasks: new(pairing.Tasks), Emit: func(call *pairing.Call) {
		t.answered = t.answered || call.Outcome == mcpspan.OK
		t.recorder.AddCall(t.Server(), call)
	}}
	t.recorder = recorder.Start(emit.ThisMachine(pairing.Observer{
		SeenBy: mcpspan.ByWrap, Position: mcpspan.AtProxy, Transport: mcpspan.Pipe, User: emit.LocalUser(opts.Redactor), Platform: runtime.GOOS,
	}), opts.SpoolDir, t)
	t.recorder.Do(0, func() {
		text := "Started"
		if t.keepsContent() {
			text += ": " + t.Redactor.Message(strings.Join(opts.Command, " "))
		}
		t.event(emit.Event{Type: mcpspan.EventStart, Time: t.started, Text: text})
	})
	return t
}

func (t *tap) keepsContent() bool { return t.Redactor.KeepsContent(t.Server(), "") }

func (t *tap) messages(from pairing.Side) *splitter {
	var stray redact.Lines
	return &splitter{take: func(line jsonrpc.Abridged, began, ended time.Time) {
		t.recorder.Do(len(line.Text), func() {
			messages := line.Messages()
			if len(messages) == 0 && from == pairing.Server {
				t.printed(emit.Event{Type: mcpspan.EventStdout, Time: began, Severity: plog.SeverityNumberWarn}, &stray, line.Text)
			}
			for _, message := range messages {
				if message.Kind != jsonrpc.Request {
					t.tracker.Observe(from, message, ended)
					continue
				}
				traceID, spanID := recorder.NewIDs()
				if message.Method == "initialize" {
					t.tracker.Peers.Session = hex.EncodeToString(traceID[:])
				}
				t.tracker.Request(from, message, began, traceID, spanID)
			}
		})
	}}
}

func (t *tap) stderr() *splitter {
	var stream redact.Lines
	var last time.Time
	return &splitter{take: func(line jsonrpc.Abridged, began, _ time.Time) {
		t.recorder.Do(len(line.Text), func() {
			// Lines that came in one read keep their order.
			if last = last.Add(1); began.After(last) {
				last = began.Round(0)
			}
			t.printed(emit.Event{Type: mcpspan.EventStderr, Time: last}, &stream, line.Text)
		})
	}}
}

func (t *tap) printed(event emit.Event, stream *redact.Lines, line []byte) {
	text := strings.TrimRight(string(line), "\r")
	if strings.TrimSpace(text) == "" || !t.keepsContent() {
		return
	}
	// Lines that are not recorded are still read, since one of them may open a private key.
	if event.Text = stream.Next(t.Redactor, text); t.printing.AllowN(event.Time, 1) {
		t.event(event)
	} else {
		t.recorder.Drop(1, errChatty)
	}
}

func (t *tap) event(event emit.Event) { t.held = append(t.held, event) }

// Server implements recorder.Owner.
func (t *tap) Server() string {
	if name := cmp.Or(t.Name, t.tracker.Peers.Server); name != "" {
		return name
	}
	return t.Redactor.Name(nameOf(t.Command))
}

// Tick implements recorder.Owner.
func (t *tap) Tick(now time.Time) bool {
	if t.Name == "" && !t.answered && now.Sub(t.started) < nameWait {
		return true
	}
	for _, event := range t.held {
		event.Server, event.Session = t.Server(), t.tracker.Peers.Session
		t.recorder.AddEvent(event)
	}
	t.held = nil
	return t.tracker.Announce(now.Add(-recorder.AnnounceAfter))
}

// Gap implements recorder.Owner.
func (t *tap) Gap() { t.tracker.Abandon() }

func (t *tap) close(exit Exit, notStarted error) {
	now := time.Now()
	t.recorder.Do(0, func() {
		event := emit.Event{Type: mcpspan.EventExit, Time: now, Text: "The server " + exit.String(), Extra: map[string]any{mcpspan.ExitCode: exit.Code}}
		if notStarted != nil {
			event.Text = t.Redactor.Message("The server did not start: " + notStarted.Error())
		}
		if !exit.expected() {
			event.Severity = plog.SeverityNumberError
		}
		t.tracker.Disconnect(event.Text, now)
		t.event(event)
		t.answered = true
	})
	t.recorder.Close()
}

var runners = []string{"npx", "uvx", "uv", "bunx", "bun", "pnpm", "pipx", "node", "deno", "python", "python3", "py", "cmd", "run", "dlx"}

// nameOf guesses a server's name from its command: the first word that is no runner, flag or setting.
func nameOf(command []string) string {
	for _, word := range command {
		name := path.Base(strings.ReplaceAll(word, `\`, "/"))
		name, _, _ = strings.Cut(strings.TrimPrefix(name, "@"), "@")
		name = strings.TrimSuffix(name, path.Ext(name))
		if strings.HasPrefix(word, "--") && !slices.Contains([]string{"--yes", "--quiet", "--from", "--package"}, word) {
			break // its value could be anything, a secret too
		}
		if name != "" && word != "/c" && !strings.HasPrefix(word, "-") && !strings.Contains(word, "=") && !slices.Contains(runners, name) {
			return name
		}
	}
	return path.Base(command[0])
}
