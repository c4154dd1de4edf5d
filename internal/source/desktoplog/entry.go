package desktoplog

import (
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/toolspan/toolspan/internal/process/redact"
)

// entry is a line that Desktop itself may have written. In a server's own file the server comes
// before the level; in mcp.log, which echoes all those files, after it.
type entry struct {
	time          time.Time
	server, level string
	message       string
	echo          bool
	// certain means that no server's stderr would look like this.
	certain bool
}

const (
	fromClient = "Message from client: "
	fromServer = "Message from server: "
	starting   = "Initializing server..."
	connecting = "Attempting to connect to MCP server "
	connected  = "Connected to MCP server "
	serverGone = "Server transport closed"
	clientGone = "Client transport closed"

	emptySuffix = " { metadata: undefined }"
)

var (
	levels   = []string{"info", "error", "warn", "debug"}
	openings = []string{
		fromClient, fromServer, starting, serverGone, clientGone, "Using MCP server command: ", "Using built-in Node.js for MCP server",
		"Era probe verdict: ", "Server started and connected successfully", "Shutting down server...", "Server disconnected. ", "Couldn't start ",
	}
)

func known(message string) bool {
	return slices.ContainsFunc(openings, func(opening string) bool { return strings.HasPrefix(message, opening) })
}

func parseEntry(line string) (e entry, ok bool) {
	stamp, _, found := strings.Cut(line[:min(len(line), 40)], " [")
	if !found || len(stamp) < len(time.DateTime) || stamp[4] != '-' {
		return e, false
	}
	var err error
	if stamp[10] == 'T' {
		e.time, err = time.Parse(time.RFC3339, stamp)
	} else { // one build is said to use the prefix of main.log
		e.time, err = time.ParseInLocation(time.DateTime, stamp, time.Local)
	}
	if err != nil {
		return e, false
	}
	rest := line[len(stamp)+len(" ["):]
	var after string
	first, _, closed := strings.Cut(rest[:min(len(rest), redact.MaxName)], "] ")
	if closed && slices.Contains(levels, first) {
		e.level, e.echo, after = first, true, rest[len(first)+len("] "):]
		if named, bracketed := strings.CutPrefix(after, "["); bracketed {
			e.server, e.message, ok = splitName(named)
		} else {
			return e.early(after)
		}
	} else {
		e.server, e.message, ok = splitName(rest)
		e.takeLevel()
	}
	var suffixed bool
	e.message, suffixed = strings.CutSuffix(strings.TrimRight(e.message, " \t"), emptySuffix)
	// Only a server that is named after a level gets here with a suffix.
	if e.echo && slices.Contains(levels, e.server) && suffixed {
		e.server, e.level, e.echo = e.level, e.server, false
	}
	e.certain = suffixed || known(e.message)
	return e, ok
}

// splitName splits "name] message". The name can hold brackets, so what follows them decides.
func splitName(text string) (name, message string, ok bool) {
	head := text[:min(len(text), redact.MaxName)]
	for at := 0; ; at += len("] ") {
		next := strings.Index(head[at:], "] ")
		if next < 0 {
			return name, message, ok
		}
		at += next
		candidate := entry{message: text[at+len("] "):]}
		if candidate.takeLevel(); candidate.level != "" || known(candidate.message) {
			return text[:at], text[at+len("] "):], at > 0
		}
		if !ok && strings.Count(head[:at], "[") == strings.Count(head[:at], "]") {
			name, message, ok = text[:at], text[at+len("] "):], at > 0
		}
	}
}

func (e *entry) takeLevel() {
	if !strings.HasPrefix(e.message, "[") {
		return
	}
	for _, level := range levels {
		if rest, found := strings.CutPrefix(e.message[1:], level); found && strings.HasPrefix(rest, "] ") {
			e.level, e.message = level, rest[len("] "):]
			return
		}
	}
}

// early reads the lines of December 2024, which name the server in the message.
func (e entry) early(message string) (entry, bool) {
	e.message, e.certain = message, true
	for opening, closing := range map[string]string{connecting: "...", connected: "!"} {
		if name, found := strings.CutPrefix(message, opening); found {
			e.server = strings.TrimSuffix(name, closing)
			return e, true
		}
	}
	return e, false
}

// findEntry returns where an entry begins inside a line. Stderr with no final newline runs into Desktop's next line.
func findEntry(line string) (at int, e entry, ok bool) {
	const stampSize = len("2006-01-02T15:04:05.000Z")
	for from := 0; ; from++ {
		next := strings.Index(line[from:], "Z [")
		if next < 0 {
			return 0, e, false
		}
		from += next
		if at = from + 1 - stampSize; at > 0 {
			if e, ok = parseEntry(line[at:]); ok && e.certain {
				return at, e, true
			}
		}
	}
}

// firstEntry returns the first line of a file's head that is certainly Desktop's.
func firstEntry(head []byte) (entry, bool) {
	for line := range strings.Lines(strings.TrimPrefix(string(head), "\uFEFF")) {
		line = strings.TrimSpace(line)
		if e, ok := parseEntry(line); ok && e.certain {
			return e, true
		}
		if _, e, ok := findEntry(line); ok {
			return e, true
		}
	}
	return entry{}, false
}

// Recognise reports whether a file is one of Desktop's MCP logs. The name counts only
// for a server's file, which may begin with any amount of that server's stderr.
func Recognise(path string, head []byte) bool {
	_, found := firstEntry(head)
	return found || serverName.MatchString(filepath.Base(path))
}
