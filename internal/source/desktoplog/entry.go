package desktoplog

import (
	"slices"
	"strings"
	"time"

	"github.com/toolspan/toolspan/internal/model/pairing"
	"github.com/toolspan/toolspan/internal/process/redact"
)

// entry is a line that Desktop itself may have written. It has one of these forms:
//
//	TIME [SERVER] [LEVEL] MESSAGE   in a server's own file, where some builds leave out the level
//	TIME [LEVEL] [SERVER] MESSAGE   in mcp.log, which echoes all those files
//	TIME [LEVEL] MESSAGE            in mcp.log of December 2024
type entry struct {
	time          time.Time
	server, level string
	message       string
	// echo means that the line has a form of mcp.log.
	echo bool
	// certain means that no server's stderr would look like this.
	certain bool
}

// These begin the messages that have a meaning for the parser.
const (
	fromClient = "Message from client: "
	fromServer = "Message from server: "
	starting   = "Initializing server..."
	connecting = "Attempting to connect to MCP server "
	connected  = "Connected to MCP server "
	serverGone = "Server transport closed"
	clientGone = "Client transport closed"
)

const (
	// emptySuffix ends most messages of the later builds.
	emptySuffix = " { metadata: undefined }"
	// maxStamp is how far into a line the end of its time is looked for.
	maxStamp = 40
	// bracketEnd follows a server's name and a level.
	bracketEnd = "] "
)

var (
	levels = []string{"info", "error", "warn", "debug"}
	// openings begin the messages that are known to be Desktop's.
	openings = []string{
		fromClient, fromServer, starting, serverGone, clientGone,
		"Using MCP server command: ", "Using built-in Node.js for MCP server", "Era probe verdict: ",
		"Server started and connected successfully", "Shutting down server...", "Server disconnected. ", "Couldn't start ",
	}
)

func hasKnownOpening(message string) bool {
	return slices.ContainsFunc(openings, func(opening string) bool { return strings.HasPrefix(message, opening) })
}

// parseEntry reads a line that begins with an entry's prefix.
func parseEntry(line string) (entry, bool) {
	at, rest, ok := cutTime(line)
	if !ok {
		return entry{}, false
	}
	level, rest := cutLevel(rest)
	echo := level != ""
	rest, bracketed := strings.CutPrefix(rest, "[")
	if !bracketed {
		return parseEarly(at, level, rest)
	}
	server, message := cutName(rest)
	if server == "" {
		return entry{}, false
	}
	if !echo {
		level, message = cutLevel(message)
	}
	message, suffixed := strings.CutSuffix(strings.TrimRight(message, " \t"), emptySuffix)
	// Two levels and the suffix come together only in the own file of a server that is named like a level.
	if echo && suffixed && slices.Contains(levels, server) {
		server, level = level, server
		echo = false
	}
	return entry{time: at, server: server, level: level, message: message, echo: echo, certain: suffixed || hasKnownOpening(message)}, true
}

// cutTime reads the time that begins a line. The rest begins with the bracket after it.
func cutTime(line string) (at time.Time, rest string, ok bool) {
	stamp, _, found := strings.Cut(line[:min(len(line), maxStamp)], " [")
	if !found || len(stamp) < len(time.DateTime) || stamp[len("2006")] != '-' {
		return time.Time{}, "", false
	}
	var err error
	if stamp[len(time.DateOnly)] == 'T' {
		at, err = time.Parse(time.RFC3339, stamp)
	} else {
		// One build is said to write local times, as Desktop's main.log does.
		at, err = time.ParseInLocation(time.DateTime, stamp, time.Local)
	}
	return at, line[len(stamp)+len(" "):], err == nil
}

// cutLevel splits "[level] rest". If the text does not begin with a level, all of it is the rest.
func cutLevel(text string) (level, rest string) {
	inside, bracketed := strings.CutPrefix(text, "[")
	if !bracketed {
		return "", text
	}
	for _, level := range levels {
		if after, found := strings.CutPrefix(inside, level); found && strings.HasPrefix(after, bracketEnd) {
			return level, after[len(bracketEnd):]
		}
	}
	return "", text
}

// cutName splits "name] rest", and returns an empty name if there is none. A name can hold brackets itself,
// so it ends where a level or a known message follows or, failing that, where its brackets first balance.
func cutName(text string) (name, rest string) {
	head := text[:min(len(text), redact.MaxName)]
	for end := 0; ; end += len(bracketEnd) {
		next := strings.Index(head[end:], bracketEnd)
		if next < 0 {
			return name, rest
		}
		end += next
		before, after := text[:end], text[end+len(bracketEnd):]
		if level, _ := cutLevel(after); level != "" || hasKnownOpening(after) {
			return before, after
		}
		if name == "" && strings.Count(before, "[") == strings.Count(before, "]") {
			name, rest = before, after
		}
	}
}

// parseEarly reads a message of December 2024, which names the server in its text.
func parseEarly(at time.Time, level, message string) (entry, bool) {
	early := entry{time: at, level: level, message: message, echo: true, certain: true}
	if name, found := strings.CutPrefix(message, connecting); found {
		early.server = strings.TrimSuffix(name, "...")
		return early, true
	}
	if name, found := strings.CutPrefix(message, connected); found {
		early.server = strings.TrimSuffix(name, "!")
		return early, true
	}
	return entry{}, false
}

// findEntry looks for an entry that begins inside a line. Stderr that has no final newline runs into Desktop's next line.
func findEntry(line string) (start int, found entry, ok bool) {
	const beforeZone = len("2006-01-02T15:04:05.000")
	for zone := 0; ; zone++ {
		next := strings.Index(line[zone:], "Z [")
		if next < 0 {
			return 0, entry{}, false
		}
		zone += next
		start := zone - beforeZone
		if start <= 0 {
			continue
		}
		if inner, ok := parseEntry(line[start:]); ok && inner.certain {
			return start, inner, true
		}
	}
}

// traffic returns the sender and the payload, if the entry tells of a JSON-RPC message.
func (e *entry) traffic() (from pairing.Side, payload string, ok bool) {
	if payload, found := strings.CutPrefix(e.message, fromClient); found {
		return pairing.Client, payload, true
	}
	if payload, found := strings.CutPrefix(e.message, fromServer); found {
		return pairing.Server, payload, true
	}
	return "", "", false
}
