package importer_test

import (
	"bytes"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/process/redact"
	"github.com/toolspan/toolspan/internal/source/importer"
	"github.com/toolspan/toolspan/internal/source/sourcetest"
)

const (
	request = `2026-03-01T10:00:00.000Z [calc] [info] Message from client: method="ping" id=1 params` + "\n"
	reply   = `2026-03-01T10:00:01.000Z [calc] [info] Message from server: id=1 result` + "\n"
	prompt  = `{"type":"user","timestamp":"2026-03-01T10:00:02Z","message":{"content":"Hello"}}` + "\n"
	otlp    = `{"resourceSpans":[{"scopeSpans":[{"spans":[{"name":"from OTLP","spanId":"0000000000000001"}]}]}]}` + "\n"
)

// rig imports from a folder of its own. Its notices leave out that folder's path.
type rig struct {
	importer.Importer
	t        *testing.T
	dir      string
	capture  sourcetest.Capture
	failure  error
	notices  []string
	progress bytes.Buffer
}

func newRig(t *testing.T, files map[string]string) *rig {
	r := &rig{t: t, dir: t.TempDir()}
	r.Importer = importer.Importer{
		Sink:     r.capture.Failing(&r.failure),
		Redactor: redact.Default(),
		Notice: func(text string) {
			r.notices = append(r.notices, strings.ReplaceAll(text, r.dir+string(filepath.Separator), ""))
		},
		Progress: &r.progress,
	}
	for name, text := range files {
		sourcetest.Write(t, r.dir, name, text)
	}
	return r
}

func (r *rig) path(name string) string { return filepath.Join(r.dir, name) }

func (r *rig) find(paths ...string) []importer.File {
	files, err := r.Find(paths)
	require.NoError(r.t, err)
	return files
}

func (r *rig) importAll() { require.NoError(r.t, r.Read(r.t.Context(), r.find(r.dir))) }

func TestFormatsAreToldByContentAndReadInOrder(t *testing.T) {
	// The names would give the opposite order. The transcript quotes a Desktop log.
	r := newRig(t, map[string]string{
		"a": reply, "b": request, "c": prompt + `{"type":"summary","summary":"` + request[:60] + "\"}\n", "sub/e": otlp,
	})
	db, err := sql.Open("sqlite", r.path("d"))
	require.NoError(t, err)
	_, err = db.ExecContext(t.Context(), "CREATE TABLE agent_runs AS SELECT 1 AS id, '2026-03-01T10:00:03Z' AS started_at")
	require.NoError(t, err)
	require.NoError(t, db.Close())

	files := r.find(r.dir, r.path("a"))
	var found []string
	for _, file := range files {
		found = append(found, fmt.Sprintf("%s in %d MiB", filepath.Base(file.Path), file.Memory>>20))
	}
	assert.Equal(t, []string{"e in 512 MiB", "d in 128 MiB", "c in 512 MiB", "b in 128 MiB", "a in 128 MiB"}, found)
	require.NoError(t, r.Read(t.Context(), files))
	assert.Equal(t, `00:00:00 +0s "from OTLP"
10:00:00 +1s "ping" toolspan.seen_by=desktop
10:00:02 +0s "invoke_agent claude-code" toolspan.seen_by=claude_code
10:00:03 INFO agent.run "" toolspan.seen_by=cast
10:00:02 INFO agent.prompt "Hello" toolspan.seen_by=claude_code
`, r.capture.Text(mcpspan.SeenBy, mcpspan.User))
	assert.Empty(t, r.notices)
}

func TestUTF16IsDecodedAndProgressCountsItsOwnBytes(t *testing.T) {
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(request + reply)
		require.NoError(t, err)
		r := newRig(t, map[string]string{"saved.txt": text})
		r.importAll()
		assert.Equal(t, []string{"ping|ok"}, r.capture.Calls(mcpspan.Method, mcpspan.OutcomeKey))
		assert.Equal(t, len(text), r.progress.Len())
	}
}

func TestWhatIsPassedOverInAFolder(t *testing.T) {
	r := newRig(t, map[string]string{
		"audit.jsonl":   prompt,
		"empty.log":     "",
		"notes.txt":     "Buy milk.\n",
		"old-mac.log":   strings.ReplaceAll(request+reply, "\n", "\r"),
		"session.jsonl": prompt + "damage\n" + `{"type":"user"}` + "\nmore damage\n",
		"spans.json":    otlp + otlp[:18],
	})
	r.importAll()
	assert.Equal(t, []string{
		"Skipped notes.txt: not a Claude Desktop log, a Claude Code transcript, a CAST database or OTLP JSON",
		"old-mac.log: its lines end in a carriage return alone; save it with LF or CRLF",
		"spans.json:2: the JSON is cut short",
		"session.jsonl:2: skipped transcript lines that are no JSON object (2 in this file)",
		"session.jsonl:3: skipped transcript messages with no RFC 3339 timestamp (1 in this file)",
	}, r.notices)
	assert.Equal(t, 2, r.Failures, "only the carriage returns and the cut document are failures")
	assert.Len(t, r.capture.Calls(), 2)
	assert.Equal(t, []string{"Hello"}, r.capture.Bodies())
}

func TestANamedFileMustExistAndHaveAFormatUnlessItIsEmpty(t *testing.T) {
	r := newRig(t, map[string]string{"notes.txt": "Buy milk.\n", "empty.log": ""})
	_, err := r.Find([]string{r.path("missing")})
	require.ErrorIs(t, err, fs.ErrNotExist)
	_, err = r.Find([]string{r.path("notes.txt")})
	require.ErrorContains(t, err, "notes.txt: not a Claude Desktop log")
	require.NoError(t, r.Read(t.Context(), r.find(r.path("empty.log"))))
	assert.Empty(t, r.notices)
}

func TestAFileThatHasGoneIsAFailureAndTheRestAreRead(t *testing.T) {
	r := newRig(t, map[string]string{"spans.json": otlp, "mcp.log": request})
	files := r.find(r.dir)
	require.NoError(t, os.Remove(r.path("spans.json")))
	require.NoError(t, r.Read(t.Context(), files))
	assert.Equal(t, 1, r.Failures)
	assert.Equal(t, []string{"ping|pending"}, r.capture.Calls(mcpspan.Method, mcpspan.OutcomeKey))
}

func TestASinksErrorStopsTheImport(t *testing.T) {
	for _, text := range []string{otlp, request, prompt} {
		r := newRig(t, map[string]string{"file": text})
		r.failure = errors.New("not now")
		assert.ErrorIs(t, r.Read(t.Context(), r.find(r.dir)), r.failure, text)
	}
}
