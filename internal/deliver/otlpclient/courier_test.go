package otlpclient_test

import (
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
	collogs "go.opentelemetry.io/proto/otlp/collector/logs/v1"
	coltrace "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"
	"google.golang.org/genproto/googleapis/rpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/toolspan/toolspan/internal/deliver"
	"github.com/toolspan/toolspan/internal/deliver/otlpclient"
	"github.com/toolspan/toolspan/internal/deliver/spool"
	"github.com/toolspan/toolspan/internal/model/attr"
	"github.com/toolspan/toolspan/internal/model/mcpspan"
)

const protobuf = "application/x-protobuf"

// reply is what the collector answers. The zero value is an empty 200.
type reply struct {
	code              int
	contentType, body string
	header            map[string]string
}

// route is a spool, a courier, and a collector that answers by a function of a request's signal and the names in it.
type route struct {
	t       *testing.T
	courier *otlpclient.Courier
	logged  *observer.ObservedLogs
	lost    int64
	reasons []string

	mu     sync.Mutex
	answer func(signal string, names []string) reply
	// seen has the names in each request, and taken those that got a 200.
	seen, taken []string
}

func newRoute(t *testing.T, answer func(signal string, names []string) reply) *route {
	r := &route{t: t, answer: answer}
	core, logged := observer.New(zap.InfoLevel)
	r.logged = logged
	r.courier = &otlpclient.Courier{Sender: senderTo(t, otlpclient.Token("hush"), r.serve), Dir: t.TempDir(), Logger: zap.New(core)}
	r.courier.OnLoss = func(_ context.Context, reason string, count int64) {
		r.lost += count
		r.reasons = append(r.reasons, strings.ReplaceAll(reason, r.courier.Sender.Endpoint.Host, "HOST"))
	}
	return r
}

func always(answer reply) func(string, []string) reply {
	return func(string, []string) reply { return answer }
}

func (r *route) serve(w http.ResponseWriter, request *http.Request) {
	signal := path.Base(request.URL.Path)
	assert.Equal(r.t, http.MethodPost, request.Method)
	var body []byte
	if unzipped, err := gzip.NewReader(request.Body); assert.NoError(r.t, err) {
		body, _ = io.ReadAll(unzipped)
	}
	traces, logs := ptrace.NewTraces(), plog.NewLogs()
	assert.NoError(r.t, deliver.Decode(append(body, signal[0]), traces, logs))
	var names []string
	for _, span := range attr.Spans(traces) {
		names = append(names, span.Name())
	}
	for _, record := range attr.Records(logs) {
		names = append(names, record.EventName())
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	answer := r.answer(signal, names)
	r.seen = append(r.seen, names...)
	if answer.code == 0 {
		answer.code = http.StatusOK
		r.taken = append(r.taken, names...)
	}
	for name, value := range answer.header {
		w.Header().Set(name, value)
	}
	w.Header().Set("Content-Type", answer.contentType)
	w.Header().Set("Connection", "close") // An idle connection would stop the clock of a synctest bubble.
	w.WriteHeader(answer.code)
	_, _ = io.WriteString(w, answer.body)
}

func (r *route) spoolSpans(names ...string) {
	traces := ptrace.NewTraces()
	spans := traces.ResourceSpans().AppendEmpty().ScopeSpans().AppendEmpty().Spans()
	for _, name := range names {
		spans.AppendEmpty().SetName(name)
	}
	r.spool(deliver.EncodeTraces(traces))
}

func (r *route) spoolLogs(names ...string) {
	logs := plog.NewLogs()
	records := logs.ResourceLogs().AppendEmpty().ScopeLogs().AppendEmpty().LogRecords()
	for _, name := range names {
		records.AppendEmpty().SetEventName(name)
	}
	r.spool(deliver.EncodeLogs(logs))
}

func (r *route) spool(record []byte, err error) {
	require.NoError(r.t, err)
	writer := spool.NewWriter(r.courier.Dir, 1<<20)
	defer writer.Close()
	require.NoError(r.t, writer.Append(record, 1))
}

func (r *route) drain() error {
	return deliver.SpoolReader(r.courier.Dir, r.courier.Deliver, zap.NewNop(), r.courier.NoteLoss).Drain(context.WithoutCancel(r.t.Context()))
}

// restart leaves the courier only what is on disk.
func (r *route) restart() {
	old := r.courier
	r.courier = &otlpclient.Courier{Sender: old.Sender, Dir: old.Dir, Logger: old.Logger, OnLoss: old.OnLoss}
}

func encoded(t testing.TB, message proto.Message) string {
	data, err := proto.Marshal(message)
	require.NoError(t, err)
	return string(data)
}

func partial(t testing.TB, rejected int64, message string) reply {
	return reply{contentType: protobuf, body: encoded(t, &coltrace.ExportTraceServiceResponse{
		PartialSuccess: &coltrace.ExportTracePartialSuccess{RejectedSpans: rejected, ErrorMessage: message},
	})}
}

func TestASuccessIsNeverSentAgainAndWhatItRejectsIsLost(t *testing.T) {
	const rejected = "spans that HOST rejected"
	inJSON := func(body string) reply { return reply{contentType: "application/json; charset=utf-8", body: body} }
	for name, c := range map[string]struct {
		reply
		lost           int64
		reason, warned string
	}{
		"empty":               {},
		"accepted":            {reply: reply{code: http.StatusAccepted, contentType: "text/plain", body: "OK\n"}},
		"an empty page":       {reply: reply{contentType: "text/html"}},
		"the status in words": {reply: reply{code: http.StatusAccepted, contentType: "text/plain", body: "Accepted"}},
		"no error":            {reply: inJSON(`{"error":null}`)},
		"nothing rejected":    {reply: partial(t, 0, "")},
		"an empty object":     {reply: inJSON(`{"partialSuccess":{},"later":[1]}`)},
		"a warning":           {reply: partial(t, 0, "old schema"), warned: "old schema"},
		"protobuf":            {reply: partial(t, 2, "too old"), lost: 2, reason: rejected + ": too old"},
		"with no label":       {reply: reply{body: partial(t, 2, "").body}, lost: 2, reason: rejected},
		"JSON":                {reply: inJSON(`{"partialSuccess":{"rejectedSpans":"2","errorMessage":"x"}}`), lost: 2, reason: rejected + ": x"},
		"a JSON number":       {reply: inJSON(`{"partialSuccess":{"rejectedSpans":1}}`), lost: 1, reason: rejected},
		"more than it got":    {reply: partial(t, 99, ""), lost: 3, reason: rejected},
		"a negative count":    {reply: partial(t, -1, "")},
		"a stranger's text":   {reply: partial(t, 1, "\x1b[2J\nfor hush"), lost: 1, reason: rejected + `: \x1b[2J\nfor [REDACTED]`},
		"a long message":      {reply: partial(t, 1, strings.Repeat("why ", 100_000)), lost: 1, reason: rejected + ": why why"},
		"a vast message":      {reply: partial(t, 1, strings.Repeat("why ", 2<<20)), lost: 3, reason: rejected + ": its answer is too large"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRoute(t, always(c.reply))
			r.spoolSpans("a", "b", "c")
			require.NoError(t, r.drain())
			assert.Equal(t, []string{"a", "b", "c"}, r.seen)
			assert.Zero(t, spool.Backlog(r.courier.Dir))
			assert.Equal(t, c.lost, r.lost)
			reason := strings.Join(r.reasons, "")
			assert.Contains(t, reason, c.reason)
			assert.Less(t, len(reason), 300)
			assert.Equal(t, c.warned != "", r.logged.FilterField(zap.String("warning", c.warned)).Len() == 1)
		})
	}
}

func TestDataWaitsWhileTheFaultIsNotItsOwn(t *testing.T) {
	elsewhere := senderTo(t, noToken, func(http.ResponseWriter, *http.Request) { t.Error("a redirect was followed") }).Endpoint
	redirect := func(code int, to string) reply { return reply{code: code, header: map[string]string{"Location": to}} }
	for says, answer := range map[string]reply{
		"a web page":                         {contentType: "text/html; charset=utf-8", body: "<title>Hotel</title>"},
		"206 with something other than OTLP": {code: 206, contentType: "application/json", body: `{"error":"unauthorized"}`},
		"101 Switching Protocols":            {code: 101},
		"400 Bad Request":                    {code: 400, contentType: "text/html", body: "<title>The plain HTTP request was sent to HTTPS port</title>"},
		"must begin with https://":           {code: 400, body: "Client sent an HTTP request to an HTTPS server.\n"},
		"200 with something other than OTLP": {contentType: "text/plain", body: "Please sign in"},
		"201 with something other than OTLP": {code: 201, body: "\n<!doctype html><title>Hotel</title>"},
		"202 with something other than OTLP": {code: 202, contentType: protobuf, body: "<html>"},
		"203 with something other than OTLP": {code: 203, contentType: "application/json", body: `["a"]`},
		"302 Found, a redirect to":           redirect(302, "/sign-in?key=hush"),
		"303 See Other":                      redirect(303, "/base/v1/traces"),
		"307 Temporary Redirect":             redirect(307, elsewhere.String()),
		"308 Permanent Redirect":             redirect(308, "?again"),
		"it needs a valid token":             {code: 401},
		"403 Forbidden: not [REDACTED]":      {code: 403, contentType: protobuf, body: encoded(t, &status.Status{Message: "not hush"})},
		"404":                                {code: 404},
		"429 Too Many Requests: slow":        {code: 429, contentType: "application/json", body: `{"code":8,"message":"slow"}`},
		"500":                                {code: 500},
		"502":                                {code: 502},
		"503":                                {code: 503},
		"504":                                {code: 504},
	} {
		t.Run(says, func(t *testing.T) {
			r := newRoute(t, always(answer))
			r.spoolSpans("span")
			r.spoolLogs("log")
			err := r.drain()
			require.ErrorContains(t, err, says)
			assert.NotContains(t, err.Error(), "hush")

			r.answer, r.taken = always(reply{}), nil
			require.NoError(t, r.drain())
			assert.Equal(t, []string{"span", "log"}, r.taken)
			assert.Zero(t, r.lost)
			notes, err := otlpclient.ReadNotes(r.courier.Dir)
			require.NoError(t, err)
			assert.Zero(t, notes)
		})
	}
}

func TestAMalformedAnswerCannotPutTheTokenInAnError(t *testing.T) {
	sender := senderTo(t, otlpclient.Token("hush"), func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		conn, _, err := http.NewResponseController(w).Hijack()
		if assert.NoError(t, err) {
			_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\nwho is hush\r\n\r\n")
			_ = conn.Close()
		}
	})
	assert.ErrorContains(t, sender.Check(t.Context()), "who is [REDACTED]")
}

func TestAGatewayThatRefusesOneRecordCostsOnlyThat(t *testing.T) {
	r := newRoute(t, func(_ string, names []string) reply {
		if slices.Contains(names, "bad") {
			return reply{code: 400, contentType: "text/html", body: "<title>Blocked</title>"}
		}
		return reply{}
	})
	r.spoolSpans("bad")
	r.spoolSpans("a")
	require.NoError(t, r.drain())
	assert.Equal(t, []string{"a"}, r.taken)
	assert.EqualValues(t, 1, r.lost)
}

func TestARedirectThatKeepsThePostAndTheOriginIsFollowed(t *testing.T) {
	var arrived string
	sender := senderTo(t, otlpclient.Token("t"), func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/moved" {
			http.Redirect(w, r, "/moved", http.StatusPermanentRedirect)
			return
		}
		arrived = r.Method + " " + r.Header.Get("Authorization")
	})
	require.NoError(t, sender.Check(t.Context()))
	assert.Equal(t, "POST Bearer t", arrived)
}

func TestOnlyTheRefusedRecordIsSetAside(t *testing.T) {
	for _, code := range []int{400, 413, 422, 500} {
		r := newRoute(t, func(_ string, names []string) reply {
			if slices.Contains(names, "bad") {
				return reply{code: code, contentType: "text/plain", body: "no"}
			}
			return reply{}
		})
		r.spoolSpans("a")
		r.spoolSpans("bad")
		r.spoolLogs("log")
		r.spoolSpans("b")
		require.NoError(t, r.drain())
		assert.Equal(t, []string{"a", "b", "log"}, r.taken, code)
		assert.Equal(t, []string{fmt.Sprintf("spans that HOST refused: %d %s: no", code, http.StatusText(code))}, r.reasons)
		assert.Positive(t, spool.Backlog(filepath.Join(r.courier.Dir, spool.RejectedDir)))
	}
}

func TestARecordIsHalvedForAReceiverThatSaysTooLargeWithA400(t *testing.T) {
	r := newRoute(t, func(_ string, names []string) reply {
		if len(names) > 1 {
			return reply{code: 400, contentType: protobuf, body: encoded(t, &status.Status{Message: "http: request body too large"})}
		}
		return reply{}
	})
	r.spoolSpans("a", "b", "c")
	require.NoError(t, r.drain())
	assert.Equal(t, []string{"a", "b", "c"}, r.taken)
}

func TestLogsThatTheCollectorHasNoPathForAreLostButHeartbeatsAreNot(t *testing.T) {
	r := newRoute(t, func(signal string, _ []string) reply {
		if signal == "logs" {
			return reply{code: http.StatusNotFound}
		}
		return reply{}
	})
	r.spoolLogs("one", "two", mcpspan.EventHeartbeat)
	r.spoolSpans("span")
	require.NoError(t, r.drain())
	r.spoolLogs(mcpspan.EventHeartbeat)
	require.NoError(t, r.drain())
	assert.Equal(t, []string{"span"}, r.taken)
	assert.EqualValues(t, 2, r.lost)
	assert.Equal(t, []string{"log records, of which HOST takes none: 404 Not Found"}, r.reasons)
}

func TestRejectedLogRecordsAreCountedUnderFewReasons(t *testing.T) {
	requests := 0
	r := newRoute(t, func(string, []string) reply {
		requests++
		return reply{contentType: protobuf, body: encoded(t, &collogs.ExportLogsServiceResponse{
			PartialSuccess: &collogs.ExportLogsPartialSuccess{RejectedLogRecords: 1, ErrorMessage: fmt.Sprint("request ", requests)},
		})}
	})
	for range 30 {
		r.spoolLogs("a", "b")
		require.NoError(t, r.drain())
	}
	assert.EqualValues(t, 30, r.lost)
	assert.Len(t, slices.Compact(r.reasons), 11)
}

func TestNothingCutsARetryAfterShort(t *testing.T) {
	for name, c := range map[string]struct {
		code   int
		header map[string]string
		wait   time.Duration
	}{
		"seconds": {429, map[string]string{"Retry-After": "120"}, 2 * time.Minute},
		"a date by another clock": {
			503, map[string]string{"Retry-After": "Sun, 06 Nov 1994 08:52:00 GMT", "Date": "Sun, 06 Nov 1994 08:49:00 GMT"}, 3 * time.Minute,
		},
		"for ever": {503, map[string]string{"Retry-After": "99999999999999999999"}, 24 * time.Hour},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRoute(t, always(reply{code: c.code, header: c.header}))
			synctest.Test(t, func(t *testing.T) {
				r.spoolSpans("a")
				require.Error(t, r.drain())
				time.Sleep(c.wait - time.Second)
				r.spoolSpans("b")
				require.Error(t, r.drain())
				r.restart()
				require.ErrorContains(t, r.drain(), fmt.Sprint(c.code))
				assert.Equal(t, []string{"a"}, r.seen)

				r.answer = always(reply{})
				time.Sleep(time.Second)
				require.NoError(t, r.drain())
				assert.Equal(t, []string{"a", "b"}, r.taken)
			})
		})
	}
}

func TestACollectorThatTakesOneSmallRequestAtATimeGetsAll(t *testing.T) {
	busy := false
	r := newRoute(t, func(_ string, names []string) reply {
		if busy {
			return reply{code: http.StatusTooManyRequests}
		}
		busy = true
		if len(names) > 2 {
			return reply{code: http.StatusRequestEntityTooLarge}
		}
		return reply{}
	})
	r.spoolSpans("a", "b", "c", "d", "e")
	r.spoolSpans("f", "g", "h")
	for tries := 0; r.drain() != nil; tries++ {
		require.Less(t, tries, 30)
		busy = false
	}
	assert.Equal(t, "abcdefgh", strings.Join(r.taken, ""))
}

func TestEachRecordArrivesOrIsCountedExactlyOnce(t *testing.T) {
	for seed := range uint64(10) {
		random := rand.New(rand.NewPCG(seed, 0))
		var rejected int64
		r := newRoute(t, func(signal string, names []string) reply {
			switch {
			case random.IntN(3) == 0:
				return reply{code: http.StatusServiceUnavailable}
			case len(names) > 4 || slices.ContainsFunc(names, func(name string) bool { return name[0] == '!' }):
				return reply{code: http.StatusRequestEntityTooLarge}
			case signal == "traces" && random.IntN(4) == 0:
				rejected++
				return partial(t, 1, "")
			}
			return reply{}
		})
		var good []string
		for record := range 8 {
			names := []string{fmt.Sprint("!", record)}
			for i := range random.IntN(7) {
				names = append(names, fmt.Sprint(record, ".", i))
			}
			good = append(good, names[1:]...)
			[]func(...string){r.spoolSpans, r.spoolLogs}[random.IntN(2)](names...)
		}
		for r.drain() != nil {
			if random.IntN(4) == 0 {
				r.restart()
			}
		}
		assert.ElementsMatch(t, good, r.taken, seed)
		assert.Equal(t, 8+rejected, r.lost, seed)
		notes, err := otlpclient.ReadNotes(r.courier.Dir)
		require.NoError(t, err)
		assert.Empty(t, notes.Fates)
	}
}

func TestUnquotingKeepsTheCountsAndTheWait(t *testing.T) {
	r := newRoute(t, func(_ string, names []string) reply {
		if names[0] == "later" {
			return reply{code: 429, contentType: "text/plain", body: "alice must wait", header: map[string]string{"Retry-After": "600"}}
		}
		return partial(t, 1, names[0]+" of alice is too old")
	})
	for _, name := range []string{"a", "b"} {
		r.spoolSpans(name)
		require.NoError(t, r.drain())
	}
	r.spoolSpans("later")
	require.Error(t, r.drain())

	require.NoError(t, otlpclient.Unquote(t.Context(), r.courier.Dir))
	notes, err := otlpclient.ReadNotes(r.courier.Dir)
	require.NoError(t, err)
	assert.NotContains(t, fmt.Sprint(notes), "alice")
	assert.EqualValues(t, 2, notes.Losses["spans that "+r.courier.Sender.Endpoint.Host+" rejected"].Count)
	require.ErrorContains(t, r.drain(), "429")
	assert.Equal(t, []string{"a", "b", "later"}, r.seen)
}

func TestDamageInAnOutboxIsCountedInItsNotes(t *testing.T) {
	r := newRoute(t, always(reply{}))
	r.spoolSpans("damaged")
	segments, err := filepath.Glob(filepath.Join(r.courier.Dir, "*.seg"))
	require.NoError(t, err)
	data, err := os.ReadFile(segments[0])
	require.NoError(t, err)
	data[len(data)-2] ^= 1
	require.NoError(t, os.WriteFile(segments[0], data, 0o600))
	r.spoolSpans("whole")
	require.NoError(t, r.drain())
	notes, err := otlpclient.ReadNotes(r.courier.Dir)
	require.NoError(t, err)
	assert.Equal(t, []string{"whole"}, r.taken)
	assert.EqualValues(t, 1, notes.Losses[deliver.DamagedRecords].Count)
}

func TestWhatARecorderHasDroppedIsCountedInTheNotes(t *testing.T) {
	r := newRoute(t, always(reply{}))
	logs := plog.NewLogs()
	logs.ResourceLogs().AppendEmpty().ScopeLogs().AppendEmpty().LogRecords().AppendEmpty().Attributes().PutInt(mcpspan.Dropped, 7)
	r.spool(deliver.EncodeLogs(logs))
	require.NoError(t, r.drain())
	notes, err := otlpclient.ReadNotes(r.courier.Dir)
	require.NoError(t, err)
	assert.EqualValues(t, 7, notes.Losses[deliver.DroppedRecords].Count)
}
