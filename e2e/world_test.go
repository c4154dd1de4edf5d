package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/toolspan/toolspan/internal/base/testkit"
	"github.com/toolspan/toolspan/internal/storage/engine"
)

// patience is generous, since no test here is about speed.
var patience = 60 * time.Second

// world is one user's machine: an empty home, a data directory, and nothing else.
type world struct {
	testing.TB
	home, data string
	env        []string
}

func newWorld(tb testing.TB) *world { return worldAt(tb, tb.TempDir()) }

func worldAt(tb testing.TB, home string) *world {
	w := &world{TB: tb, home: home}
	w.data = filepath.Join(w.home, "data")
	w.env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + w.home, "TOOLSPAN_DATA_DIR=" + w.data, engine.LibraryEnv + "=" + library, "TZ=UTC",
		"GORACE=halt_on_error=1 atexit_sleep_ms=0",
	}
	return w
}

// parallel returns the world of a test that runs beside others.
func parallel(t *testing.T) *world {
	t.Parallel()
	return newWorld(t)
}

func (w *world) with(env ...string) *world {
	copied := *w
	copied.env = append(w.env[:len(w.env):len(w.env)], env...)
	return &copied
}

func (w *world) program(name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(context.Background(), name, args...)
	cmd.Env, cmd.Dir, cmd.WaitDelay = w.env, w.home, 10*time.Second
	return cmd
}

type result struct {
	stdout, stderr string
	code           int
}

func (w *world) finish(cmd *exec.Cmd) result {
	w.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err := cmd.Run()
	require.NotNil(w, cmd.ProcessState, "%v", err)
	return result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

func (w *world) run(args ...string) result { return w.finish(w.program(toolspan, args...)) }

func (w *world) must(args ...string) string {
	w.Helper()
	done := w.run(args...)
	require.Zero(w, done.code, "toolspan %v: %s", args, done.stderr)
	return done.stdout
}

// fails runs a command that must fail, and returns what it said.
func (w *world) fails(args ...string) string {
	w.Helper()
	done := w.run(args...)
	require.NotZero(w, done.code, "toolspan %v: %s", args, done.stdout)
	return done.stderr
}

func (w *world) write(name, text string) string {
	path := filepath.Join(w.home, name)
	require.NoError(w, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(w, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func (w *world) read(path string) string {
	data, err := os.ReadFile(path)
	require.NoError(w, err)
	return string(data)
}

// barred returns the rows of a command's JSON output, each with its values between bars.
func barred(output string) (rows []string) {
	for _, row := range gjson.Parse(output).Array() {
		var cells []string
		row.ForEach(func(_, value gjson.Result) bool {
			cells = append(cells, value.String())
			return true
		})
		rows = append(rows, strings.Join(cells, "|"))
	}
	return rows
}

func (w *world) rows(query string) []string {
	w.Helper()
	return barred(w.must("sql", query, "--format", "json"))
}

// pauseAfter pauses for longer the longer a wait has lasted, since each look takes processor time from what is awaited.
func pauseAfter(began time.Time) {
	time.Sleep(min(20*time.Millisecond+time.Since(began)/2, 2*time.Second))
}

// await waits for a query to give exactly these rows.
func (w *world) await(query string, want ...string) {
	w.Helper()
	var done result
	for began := time.Now(); time.Since(began) < patience; pauseAfter(began) {
		done = w.run("sql", query, "--format", "json")
		if done.code == 0 && assert.ObjectsAreEqual(want, barred(done.stdout)) {
			return
		}
	}
	require.Equal(w, want, barred(done.stdout), "%s\n%s", query, done.stderr)
	require.Zero(w, done.code, done.stderr)
}

func (w *world) until(what string, holds func() bool) {
	w.Helper()
	for began := time.Now(); !holds(); pauseAfter(began) {
		require.Less(w, time.Since(began), patience, "waited in vain for %s", what)
	}
}

// process is a program in the background, which ends with the test.
type process struct {
	*exec.Cmd
	mu     sync.Mutex
	output bytes.Buffer
	exited chan struct{}
}

func (p *process) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.Write(data)
}

func (p *process) said() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.String()
}

func (p *process) signal(s os.Signal) {
	_ = p.Process.Signal(s)
	select {
	case <-p.exited:
	case <-time.After(patience):
		_ = p.Process.Kill()
		<-p.exited
	}
}

func (p *process) stop() { p.signal(syscall.SIGTERM) }

func (w *world) background(cmd *exec.Cmd) *process {
	p := &process{Cmd: cmd, exited: make(chan struct{})}
	cmd.Stderr = p
	if cmd.Stdout == nil {
		cmd.Stdout = p
	}
	require.NoError(w, cmd.Start())
	go func() {
		_ = cmd.Wait()
		close(p.exited)
	}()
	w.Cleanup(func() {
		p.stop()
		assert.NotContains(w, p.said(), "DATA RACE")
		if w.Failed() {
			w.Logf("%s said:\n%s", cmd.Args, p.said())
		}
	})
	return p
}

func (w *world) untilRunning(p *process, what string, holds func() bool) {
	w.Helper()
	w.until(what, func() bool {
		select {
		case <-p.exited:
			require.Fail(w, "it exited", "%v: %s", p.Args, p.said())
		default:
		}
		return holds()
	})
}

// listening starts a program and waits until it has the address.
func (w *world) listening(address string, cmd *exec.Cmd) *process {
	p := w.background(cmd)
	w.untilRunning(p, address, func() bool {
		conn, err := new(net.Dialer).DialContext(w.Context(), "tcp", address)
		return err == nil && conn.Close() == nil
	})
	return p
}

func freeAddress() string { return "127.0.0.1:" + strconv.Itoa(testkit.FreePort()) }

func portOf(address string) string { return address[strings.LastIndexByte(address, ':')+1:] }

// server is a running toolspan serve.
type server struct {
	*process
	grpc, http, activity, page string
	flags                      []string
}

func newServer(flags ...string) *server {
	s := &server{grpc: freeAddress(), http: freeAddress(), activity: freeAddress(), page: freeAddress()}
	s.flags = append([]string{"serve", "--otlp-grpc", s.grpc, "--otlp-http", s.http, "--activity", s.activity, "--page", s.page}, flags...)
	return s
}

func (w *world) serve(flags ...string) *server { return w.start(newServer(flags...)) }

// start starts a server, or starts it again on the same ports.
func (w *world) start(s *server) *server {
	w.Helper()
	s.process = w.background(w.program(toolspan, s.flags...))
	w.untilRunning(s.process, "serve", func() bool { return strings.Contains(s.said(), "toolspan is ready") })
	return s
}

// request returns a reply's status and body, or 0 and the error.
func request(ctx context.Context, method, url string, body []byte, headers ...string) (int, string) {
	r, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(body))
	if err != nil {
		return 0, err.Error()
	}
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	r.Host = r.Header.Get("Host")
	response, err := http.DefaultClient.Do(r)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	reply, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(reply)
}

func postTraces(ctx context.Context, address string, traces ptrace.Traces, headers ...string) int {
	body, _ := (&ptrace.ProtoMarshaler{}).MarshalTraces(traces)
	status, _ := request(ctx, http.MethodPost, "http://"+address+"/v1/traces", body, append(headers, "Content-Type", "application/x-protobuf")...)
	return status
}

func (w *world) send(address string, traces ptrace.Traces) {
	w.Helper()
	require.Equal(w, http.StatusOK, postTraces(w.Context(), address, traces))
}

// writeTraces saves spans as a file to import.
func (w *world) writeTraces(name string, traces ptrace.Traces) string {
	data, err := (&ptrace.JSONMarshaler{}).MarshalTraces(traces)
	require.NoError(w, err)
	return w.write(name, string(data))
}

func jsonOf(value any) string {
	data, err := json.Marshal(value)
	if err != nil {
		return fmt.Sprint(err)
	}
	return string(data)
}

// alive reports whether a process runs, and is not merely waiting to be reaped.
func alive(pid int) bool {
	state, _ := exec.CommandContext(context.Background(), "ps", "-o", "stat=", "-p", strconv.Itoa(pid)).Output()
	return len(bytes.TrimSpace(state)) > 0 && !bytes.HasPrefix(bytes.TrimSpace(state), []byte("Z"))
}

// childOf returns the process id of a process's only child, or 0.
func childOf(pid int) int {
	output, _ := exec.CommandContext(context.Background(), "pgrep", "-P", strconv.Itoa(pid)).Output()
	child, _ := strconv.Atoi(strings.TrimSpace(string(output)))
	return child
}
