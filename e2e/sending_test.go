package e2e

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolspan/toolspan/internal/base/testkit"
	"github.com/toolspan/toolspan/internal/model/spantest"
)

// backend is an OTLP endpoint that keeps the requests it gets.
type backend struct {
	*httptest.Server
	mu       sync.Mutex
	requests []*http.Request
}

func (w *world) backend(answer http.HandlerFunc) *backend {
	b := &backend{}
	b.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		b.mu.Lock()
		b.requests = append(b.requests, r)
		b.mu.Unlock()
		answer(w, r)
	}))
	w.Cleanup(b.Close)
	return b
}

// got returns the requests whose path has a suffix.
func (b *backend) got(suffix string) []*http.Request {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(b.requests), func(r *http.Request) bool { return !strings.HasSuffix(r.URL.Path, suffix) })
}

func (w *world) script(name, text string) string {
	path := w.write(name, text)
	require.NoError(w, os.Chmod(path, 0o700))
	return path
}

func TestWhatABackendRejectsIsCountedAndShown(t *testing.T) {
	w := parallel(t)
	b := w.backend(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/v1/logs" {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"partialSuccess":{"rejectedSpans":"2","errorMessage":"too old\u001b[2J"}}`)
	})
	laptop := w.serve("--forward", b.URL)
	w.send(laptop.http, spantest.Traces(spantest.Span{ID: 1}, spantest.Span{ID: 2}, spantest.Span{ID: 3}))
	w.until("the loss in the log", func() bool { return strings.Contains(laptop.said(), "too old") })
	w.wrapShell("", "exit 3")
	w.until("both losses", func() bool { return strings.Contains(w.run("doctor").stdout, "takes none: 404") })
	doctor := w.run("doctor")
	assert.Equal(t, 1, doctor.code)
	assert.Regexp(t, `FAIL +lost +2 spans that \S+ rejected: too old\\x1b`, doctor.stdout)
	assert.NotContains(t, doctor.stdout+laptop.said(), "\x1b")
	isEmpty := func(r *http.Request) bool { return r.ContentLength < 50 } // It only asks whether the backend is there.
	assert.Len(t, slices.DeleteFunc(b.got("traces"), isEmpty), 1)
}

func TestWrapKeepsToARetryAfterFromOneRunToTheNext(t *testing.T) {
	w := parallel(t)
	b := w.backend(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/v1/traces" {
			w.Header().Set("Retry-After", "120")
			w.WriteHeader(http.StatusTooManyRequests)
		}
	})
	for range 3 {
		w.wrapShell(rpcCall(1, "add", nil), "read -r _; echo '"+rpcResult(1, "2")+"'; sleep 1", "--otlp", b.URL)
	}
	assert.Len(t, b.got("traces"), 1)
	assert.NotEmpty(t, b.got("logs"), "they do not wait for the spans")
	assert.Regexp(t, `spans wait until .*429 Too Many Requests`, w.run("doctor").stdout)
}

func TestDataWaitsForATokenCommandThatFails(t *testing.T) {
	w := parallel(t)
	b := w.backend(func(http.ResponseWriter, *http.Request) {})
	command := w.script("issue", "#!/bin/sh\necho hush; echo hush >&2; exit 7\n")
	assert.Regexp(t, "nothing was set up.*issue failed with exit status 7", w.fails("join", b.URL, "--token-command", command))
	assert.Contains(t, w.fails("serve", "--forward", b.URL, "--token-command", ""), "names no command")
	laptop := w.serve("--forward", b.URL, "--token-command", command)
	w.send(laptop.http, spantest.Traces(spantest.Span{ID: 1, At: time.Now()}))
	w.until("the reason", func() bool { return strings.Contains(w.run("doctor").stdout, "spans wait") })
	doctor := w.run("doctor")
	assert.Regexp(t, "FAIL +sending +spans wait, because .* issue failed with exit status 7", doctor.stdout)
	assert.Contains(t, laptop.said(), "issue failed with exit status 7")
	assert.NotContains(t, doctor.stdout+laptop.said(), "hush")
	assert.Empty(t, b.got(""))

	require.NoError(t, os.Rename(w.script("mended", "#!/bin/sh\necho good\n"), command))
	w.until("the spans", func() bool { return len(b.got("traces")) > 0 })
	assert.Equal(t, "Bearer good", b.got("traces")[0].Header.Get("Authorization"))
}

func TestAJoinedLaptopStartsAtLoginWithWhatItsShellHad(t *testing.T) {
	w := parallel(t)
	team := w.backend(func(http.ResponseWriter, *http.Request) {})
	// A service manager that starts nothing: the test does, with a bare environment.
	w.script("bin/systemctl", "#!/bin/sh\n")
	w.script("bin/interpreter", "#!/bin/sh\nexec /bin/cat \"$2\"\n")
	w.script("bin/issue", "#!/usr/bin/env interpreter\n")
	w.write("project/my token", "from-the-command")
	w.write("project/claude/projects/shop/session.jsonl", "")
	password := testkit.Random(1, 16, testkit.Alnum)
	gateway := w.backend(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) })
	proxy := "http://name:" + password + "@" + gateway.Listener.Addr().String()
	shell := w.with("PATH="+filepath.Join(w.home, "bin")+":"+os.Getenv("PATH"), "HTTPS_PROXY="+proxy, "CLAUDE_CONFIG_DIR=claude")
	cmd := shell.program(toolspan, "join", team.URL, "--token-command", "issue,my token")
	cmd.Dir = filepath.Join(w.home, "project")
	joining := shell.background(cmd)
	unit := filepath.Join(w.home, ".config/systemd/user/io.toolspan.forward.service")
	w.untilRunning(joining, "the entry", func() bool { _, err := os.Stat(unit); return err == nil })

	atLogin := w.with("PATH=/nowhere").program(toolspan, "serve", "--joined")
	atLogin.Dir = "/"
	forwarder := w.background(atLogin)
	w.until("a heartbeat", func() bool { return len(team.got("logs")) > 0 })
	assert.Equal(t, "Bearer from-the-command", team.got("logs")[0].Header.Get("Authorization"))
	assert.Contains(t, w.run("doctor").stdout, filepath.Join("project", "claude", "projects"))
	w.until("join's end", func() bool { return strings.Contains(joining.said(), "Joined.") })
	assert.NotContains(t, joining.said(), "Warning")

	joined := filepath.Join(w.data, "joined.json")
	info, err := os.Stat(joined)
	require.NoError(t, err)
	assert.Zero(t, info.Mode().Perm()&0o077)

	// Go uses no proxy for loopback, but does for this name of the machine.
	forwarder.stop()
	w.write("data/joined.json", strings.Replace(w.read(joined), "http://127.0.0.1:", "https://0.0.0.0:", 1))
	w.background(w.program(toolspan, "serve", "--joined"))
	w.until("the proxy to be used", func() bool { return len(gateway.got("")) > 0 })
	assert.Equal(t, "Basic "+base64.StdEncoding.EncodeToString([]byte("name:"+password)), gateway.got("")[0].Header.Get("Proxy-Authorization"))
	require.NoError(t, os.Remove(joined))
	testkit.NoFileHolds(t, w.home, password)
}
