package e2e

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/user"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/confmap/confmaptest"

	"github.com/toolspan/toolspan/internal/base/datadir"
	"github.com/toolspan/toolspan/internal/base/testkit"
	"github.com/toolspan/toolspan/internal/collector/collectortest"
	"github.com/toolspan/toolspan/internal/model/spantest"
)

// ocb returns the Collector of a manifest whose paths are relative to the checkout. Each manifest is built once.
func ocb(tb testing.TB, manifest string) string {
	dir := filepath.Join(binaries, "ocb-"+filepath.Base(manifest))
	once(tb, manifest, func() error { return buildCollector(manifest, dir) })
	return filepath.Join(dir, "otelcol")
}

func buildCollector(manifest, dir string) error {
	root, err := filepath.Abs("..")
	if err != nil {
		return err
	}
	original, err := os.ReadFile(filepath.Join(root, manifest))
	if err != nil {
		return err
	}
	var moved strings.Builder
	for line := range strings.Lines(string(original)) {
		if strings.Contains(line, "output_path:") {
			line = "  output_path: " + dir + "\n"
		}
		moved.WriteString(strings.Replace(line, "=> ../..", "=> "+root, 1))
	}
	movedPath := dir + ".manifest"
	if err := os.WriteFile(movedPath, []byte(moved.String()), 0o600); err != nil {
		return err
	}
	if err := tool(root, "go", "tool", "-modfile=tools.mod", "builder", "--skip-compilation", "--config", movedPath); err != nil {
		return err
	}
	// Compiling with the tests' own flags reuses all that they have compiled.
	return tool(dir, "go", append(buildFlags, "-o", "otelcol", ".")...)
}

// stockCollector returns toolspan's components in a Collector that has none of serve's own code.
func stockCollector(tb testing.TB) string { return ocb(tb, "builder-config.yaml") }

func TestOCBBuildsAnEquivalentCollector(t *testing.T) {
	w := parallel(t)
	s := newServer()
	config := w.write("config.yaml", w.must(append(s.flags, "--print-config")...))
	w.listening(s.http, w.program(stockCollector(t), "--config", config))
	arguments := fmt.Sprintf(`{"a":%q}`, testkit.Token(4))
	w.send(s.http, spantest.Traces(spantest.Span{ID: 1, Millis: 12, With: object{"gen_ai.tool.call.arguments": arguments}}))
	w.await("SELECT server, tool, duration_ms, arguments FROM calls", `shop|search|12|{"a":"[REDACTED:github-token]"}`)
}

func TestOCBHeartbeatsReportLossesRefusalsAndSenders(t *testing.T) {
	w := parallel(t)
	token := strings.TrimSpace(w.must("token", "create", "sales"))
	w.write(".claude/projects/p/s.jsonl", "no JSON\nnor this\n")
	w.wrapShell("", "seq 9000 >&2")
	otlp := freeAddress()
	activity := freeAddress()
	collector := w.listening(otlp, w.program(stockCollector(t), "--config", w.write("config.yaml", fmt.Sprintf(`
extensions:
  embeddedclickhouse:
  senderauth: {embedded: embeddedclickhouse}
receivers:
  otlp: {protocols: {http: {endpoint: %q, auth: {authenticator: senderauth}}}}
  activity: {endpoint: %q, auth: {authenticator: senderauth}}
  inbox:
  claudecode:
  heartbeat: {interval: 1s}
processors:
  mcp:
exporters:
  mcpclickhouse: {embedded: embeddedclickhouse}
service:
  telemetry: {metrics: {level: none}}
  extensions: [embeddedclickhouse, senderauth]
  pipelines:
    traces: {receivers: [otlp, activity, inbox, claudecode], processors: [mcp], exporters: [mcpclickhouse]}
    logs: {receivers: [activity, inbox, claudecode, heartbeat], processors: [mcp], exporters: [mcpclickhouse]}
`, otlp, activity))))
	w.untilRunning(collector, "every component", func() bool { return strings.Contains(collector.said(), "Everything is ready") })

	spans := spantest.Traces(spantest.Span{ID: 1}, spantest.Span{ID: 2})
	postEvent := func(body string) int {
		status, _ := request(t.Context(), http.MethodPost, "http://"+activity+"/t/"+token+"/events", []byte(body))
		return status
	}
	assert.Equal(t, http.StatusOK, postTraces(t.Context(), otlp, spans, "Authorization", "Bearer "+token))
	assert.Equal(t, http.StatusUnauthorized, postTraces(t.Context(), otlp, spans))
	assert.Equal(t, http.StatusOK, postEvent(`{"type":"note","server":"shop"}`))
	assert.Equal(t, http.StatusBadRequest, postEvent(`{`))

	w.await(`SELECT sum(lost['transcript lines that are no JSON object']), sum(lost['records that wrap or proxy dropped']) > 0,
		sum(refused['requests with no valid credential']), sum(refused['malformed or oversized requests']) FROM heartbeats`, "2|1|1|1")
	// The processor has counted the two spans. The event passed it too, but its own receiver has counted that.
	w.await("SELECT collector, sum(accepted) FROM heartbeats WHERE role = 'sender' GROUP BY ALL", "sales|3")
}

func TestOCBSharesTheProcessorsRedactionRules(t *testing.T) {
	const arguments = `{"note":"BADGE-4711 DOOR-12 pears"}`
	login, err := user.Current()
	require.NoError(t, err)
	for _, c := range []struct {
		name, processorRules, receiverSettings string
		// The bookmarks of both receivers hold the first, and no file holds any of the rest.
		wantKept string
		wantGone []string
	}{
		{
			name: "a pattern", processorRules: `patterns: {badge: 'BADGE-\d+'}`,
			wantKept: "[REDACTED:badge] DOOR-12 pears", wantGone: []string{"BADGE-4711"},
		},
		{name: "no content", processorRules: "content: false", wantKept: "unlock", wantGone: []string{"pears"}},
		{
			name: "a receiver's own rules", processorRules: `patterns: {badge: 'BADGE-\d+'}`,
			receiverSettings: `redaction: {patterns: {door: 'DOOR-\d+'}}`,
			wantKept:         "BADGE-4711 [REDACTED:door] pears", wantGone: []string{"DOOR-12"},
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := parallel(t)
			// Neither call is answered, so both stay in the bookmarks.
			message := rpcCall(1, "unlock", json.RawMessage(arguments))
			w.appendTo(w.desktopLog("mcp-server-pantry.log"), desktopLine(0, "Message from client: "+message))
			session := &transcript{session: "s", at: time.Now()}
			call := object{"type": "tool_use", "id": "toolu_1", "name": "mcp__shed__unlock", "input": json.RawMessage(arguments)}
			w.write(".claude/projects/p/s.jsonl", session.respond("1", "claude-sonnet-5", 1, "tool_use", call))
			collector := w.background(w.program(stockCollector(t), "--config", w.write("config.yaml", fmt.Sprintf(`
receivers:
  desktoplog: {%[2]s}
  claudecode: {%[2]s}
processors:
  mcp: {redaction: {user_hash_key: pepper, %[1]s}}
exporters:
  forward: {endpoint: "http://%[3]s", dry_run: true, content: true}
service:
  telemetry: {metrics: {level: none}, logs: {level: warn}}
  pipelines:
    traces: {receivers: [desktoplog, claudecode], processors: [mcp], exporters: [forward]}
`, c.processorRules, c.receiverSettings, freeAddress()))))

			for _, name := range []string{"desktoplog.json", "claudecode.json"} {
				path := filepath.Join(datadir.Dir(w.data).Bookmarks(), name)
				w.untilRunning(collector, name, func() bool {
					saved, _ := os.ReadFile(path)
					return bytes.Contains(saved, []byte(c.wantKept))
				})
			}
			collector.stop()
			testkit.NoFileHolds(t, w.data, c.wantGone...)

			// Desktop's logs name no user, so the exporter adds this one. It must have the processor's pseudonym for them.
			forwarded := collector.said()
			assert.Contains(t, forwarded, "pantry")
			assert.Contains(t, forwarded, "shed")
			for _, secret := range append(c.wantGone, "BADGE-4711") {
				assert.NotContains(t, forwarded, secret)
			}
			users := regexp.MustCompile(`"user\.id","value":\{"stringValue":"([^"]*)"`).FindAllStringSubmatch(forwarded, -1)
			require.GreaterOrEqual(t, len(users), 2)
			for _, match := range users {
				assert.Equal(t, pseudonym("pepper", login.Username), match[1])
			}
		})
	}
}

func pseudonym(key, name string) string {
	sum := hmac.New(sha256.New, []byte(key))
	sum.Write([]byte(name))
	return fmt.Sprintf("user-%.8x", sum.Sum(nil))
}

func TestOCBTakesEachGoodConfigAndRefusesEachBadOne(t *testing.T) {
	w := parallel(t)
	// A Collector checks every component that its config defines, whether or not a pipeline uses it.
	base := w.write("base.yaml", `
receivers: {otlp: {protocols: {http: }}}
exporters: {debug: }
service: {pipelines: {traces: {receivers: [otlp], exporters: [debug]}}}
`)
	validate := func(key string, settings map[string]any) result {
		config := w.write("component.yaml", jsonOf(confmap.NewFromStringMap(object{key: settings}).ToStringMap()))
		return w.finish(w.program(stockCollector(t), "validate", "--config", base, "--config", config))
	}
	for _, kind := range []string{"receiver", "processor", "exporter", "extension"} {
		dirs, err := filepath.Glob(filepath.Join("..", kind, "*"+kind))
		require.NoError(t, err)
		require.NotEmpty(t, dirs)
		for _, dir := range dirs {
			key := kind + "s::" + strings.TrimSuffix(filepath.Base(dir), kind)
			good, err := confmaptest.LoadConf(filepath.Join(dir, "testdata", "good.yaml"))
			require.NoError(t, err)
			taken := validate(key, good.ToStringMap())
			assert.Zero(t, taken.code, "%s: %s", key, taken.stderr)
			for _, bad := range collectortest.BadConfigs(t, dir) {
				refused := validate(key, bad.Config)
				assert.NotZero(t, refused.code, "%s: %v", key, bad.Config)
				assert.Contains(t, refused.stderr, bad.Error, key)
			}
		}
	}
}
