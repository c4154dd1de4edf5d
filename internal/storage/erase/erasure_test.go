package erase_test

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/toolspan/toolspan/internal/base/testkit"
	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/model/spantest"
	"github.com/toolspan/toolspan/internal/storage/erase"
	"github.com/toolspan/toolspan/internal/storage/storetest"
	"github.com/toolspan/toolspan/internal/ui/tabular"
)

var ann = erase.Subject{User: "ann"}

func eraseSubject(t testing.TB, s storetest.Store, of erase.Subject) []erase.Count {
	t.Helper()
	counts, err := erase.Erase(t.Context(), s.DB, of, new(erase.Spools))
	require.NoError(t, err)
	return counts
}

func write(t testing.TB, s storetest.Store, spans ...span) {
	t.Helper()
	require.NoError(t, s.WriteTraces(t.Context(), spantest.Traces(spans...)))
}

// said gives a span arguments, and any further attributes as keys and values.
func said(text string, s span, more ...string) span {
	s.With = maps.Clone(s.With)
	if s.With == nil {
		s.With = with{}
	}
	s.With[mcpspan.Arguments] = text
	for pair := range slices.Chunk(more, 2) {
		s.With[pair[0]] = pair[1]
	}
	return s
}

func byClient(id uint64, user string, at time.Time) span {
	return span{ID: id, At: at, Millis: 50, Position: mcpspan.AtClient, With: with{mcpspan.User: user}}
}

// under returns the server's span of a client's call. It names no one, and has the arguments.
func under(client span, text string) span {
	return said(text, span{ID: client.ID + 1<<32, Trace: client.ID, Parent: client.ID, At: client.At, Millis: 40})
}

func record(at time.Time, body string, attributes with) plog.Logs {
	logs := plog.NewLogs()
	made := logs.ResourceLogs().AppendEmpty().ScopeLogs().AppendEmpty().LogRecords().AppendEmpty()
	made.SetTimestamp(pcommon.NewTimestampFromTime(at))
	made.Body().SetStr(body)
	_ = made.Attributes().FromRaw(attributes)
	return logs
}

// texts returns the arguments in every version of every row, which is more than any view shows.
func texts(t testing.TB, s storetest.Store) []string {
	return storetest.Rows(t, s, "SELECT DISTINCT arguments FROM spans WHERE arguments != '' ORDER BY 1")
}

func calls(t testing.TB, s storetest.Store) []string {
	return storetest.Rows(t, s, "SELECT user, arguments, length(span_ids) FROM calls ORDER BY ALL")
}

// column keeps some columns of a result, with bars between.
type column struct {
	wanted, names, rows []string
}

func (c *column) Columns(names []string) error {
	c.names = names
	return nil
}

func (c *column) Row(values []any) error {
	var cells []string
	for _, name := range c.wanted {
		cells = append(cells, tabular.Text(values[slices.Index(c.names, name)]))
	}
	c.rows = append(c.rows, strings.Join(cells, "|"))
	return nil
}

func exported(t testing.TB, s storetest.Store, of erase.Subject, view string, columns ...string) []string {
	t.Helper()
	export, err := erase.NewExport(t.Context(), s.DB, of)
	require.NoError(t, err)
	kept := &column{wanted: columns}
	require.NoError(t, export.Write(t.Context(), view, kept))
	slices.Sort(kept.rows)
	return kept.rows
}

var erasureCases = map[string]func(*testing.T, storetest.Store){
	"stamped ahead":                testWhatIsStampedAheadGoesForGood,
	"any order":                    testNamelessSpansGoInAnyOrder,
	"by time alone":                testANamelessSpanThatOnlyTimeLinksGoes,
	"what time cannot link":        testTimeLinksNoSpanThatContradicts,
	"an echo":                      testAnEchoGoesWithItsOriginal,
	"a guess":                      testAGuessCostsOthersOnlyTheTextInDoubt,
	"another's span in the call":   testAnothersSpanInTheSameCallStays,
	"a shared session":             testASharedSessionIsNobodys,
	"a token in another's session": testATokenClaimsNoSession,
	"a session":                    testErasingASessionTakesItsOtherObservers,
	"what is under a call":         testWhatIsUnderACallGoesWithIt,
	"like names":                   testANameThatIsNearlyTheUsersIsAnothers,
	"a late report on a sender":    testAReportOnASenderIsTheSenders,
	"listed resources":             testTheResourcesThatAUserListedLoseTheirNames,
	"a name outside the column":    testAUserIsFoundInEarlierRowsAttributes,
	"the first release's keys":     testTheFirstReleasesErasuresHold,
}

func testANameThatIsNearlyTheUsersIsAnothers(t *testing.T, s storetest.Store) {
	others := []string{"a\x1fnn", "an", "anne", "Ann", "ann "}
	for i, user := range append(others, "ann") {
		billed := with{mcpspan.OutcomeKey: nil, mcpspan.UsageID: fmt.Sprint("msg", i), mcpspan.User: user}
		write(t, s, span{ID: uint64(10 + i), With: billed})
	}
	eraseSubject(t, s, ann)
	assert.ElementsMatch(t, others, storetest.Rows(t, s, "SELECT user FROM model_calls"))
}

// A collector reports a sender's last contact up to a minute after it.
func testAReportOnASenderIsTheSenders(t *testing.T, s storetest.Store) {
	contact := time.Now().Add(-time.Second)
	eraseSubject(t, s, ann)
	for sender, collectorsUser := range map[string]string{"ann": "daemon", "bob": "ann"} {
		logs := record(contact, "", with{mcpspan.Sender: sender, mcpspan.User: collectorsUser, mcpspan.Report: `{"role":"sender"}`})
		logs.ResourceLogs().At(0).ScopeLogs().At(0).LogRecords().At(0).SetEventName(mcpspan.EventHeartbeat)
		require.NoError(t, s.WriteLogs(t.Context(), logs))
	}
	assert.Equal(t, []string{"bob"}, storetest.Rows(t, s, "SELECT user FROM heartbeats"))
}

func testTheResourcesThatAUserListedLoseTheirNames(t *testing.T, s storetest.Store) {
	listing := func(of span, server string, uris ...string) span {
		var resources []string
		for _, uri := range uris {
			resources = append(resources, fmt.Sprintf(`{"uri":%q}`, uri))
		}
		of.Server = server
		return said("", of, mcpspan.Method, "resources/list", mcpspan.Definitions, "["+strings.Join(resources, ",")+"]")
	}
	hour := func(n time.Duration) time.Time { return spantest.Noon.Add(n * time.Hour) }
	nameless := byClient(14, "ann", hour(4))
	write(t, s,
		listing(byClient(10, "ann", hour(0)), "files", "hers:a"), listing(byClient(11, "ann", hour(1)), "files", "hers:b"),
		listing(byClient(12, "bob", hour(2)), "files", "his:c"), listing(byClient(13, "bob", hour(3)), "files", "his:c", "his:d"),
		listing(nameless, "notes"), listing(under(nameless, ""), "notes", "hers:e"))
	const changes = "SELECT count() FROM definition_changes"
	before := storetest.Rows(t, s, changes)
	require.NotEmpty(t, s.TablesHolding(t, "hers:"))

	eraseSubject(t, s, ann)
	assert.Empty(t, s.TablesHolding(t, "hers:"))
	assert.Equal(t, []string{"his:c", "his:d", mcpspan.HashURI("hers:b")},
		storetest.Rows(t, s, "SELECT name FROM definitions WHERE server = 'files' ORDER BY name"))
	assert.Contains(t, storetest.Rows(t, s, "SELECT name FROM definition_changes"), "his:d")
	assert.Equal(t, before, storetest.Rows(t, s, changes))
}

// These rows are as earlier releases stored what is no call: with an empty column user.
func testAUserIsFoundInEarlierRowsAttributes(t *testing.T, s storetest.Store) {
	for i, user := range []string{"ann", "bob"} {
		at := spantest.Noon.Add(time.Duration(i) * time.Hour)
		plain := with{mcpspan.OutcomeKey: nil, mcpspan.PositionKey: nil, mcpspan.Method: nil}
		write(t, s, said(user+"-url", span{ID: uint64(10 + i), At: at, With: plain}, "enduser.id", user))
		traces := spantest.Traces(said(user+"-query", span{ID: uint64(20 + i), At: at, With: plain}))
		traces.ResourceSpans().At(0).Resource().Attributes().PutStr(mcpspan.User, user)
		require.NoError(t, s.WriteTraces(t.Context(), traces))
		logs := record(at, user+"-line", nil)
		logs.ResourceLogs().At(0).Resource().Attributes().PutStr(mcpspan.User, user)
		require.NoError(t, s.WriteLogs(t.Context(), logs))
		require.NoError(t, s.WriteLogs(t.Context(), record(at, user+"-note", with{"enduser.id": user})))
	}
	eraseSubject(t, s, ann)
	assert.Equal(t, []string{"bob-query", "bob-url"}, texts(t, s))
	assert.Equal(t, []string{"bob-line", "bob-note"}, storetest.Rows(t, s, "SELECT description FROM events ORDER BY 1"))
}

func TestErasure(t *testing.T) {
	t.Parallel()
	runErasureCases(t, storetest.DSN(storetest.Engine(t), "toolspan"))
}

func TestErasureOnTwoShards(t *testing.T) {
	t.Parallel()
	cluster := storetest.NewCluster(t, [2]int{testkit.FreePort(), testkit.FreePort()})
	runErasureCases(t, cluster.DSN(0, "toolspan"))

	t.Run("a shard that is down", func(t *testing.T) {
		s := storetest.Open(t, cluster.DSN(0, "toolspan"))
		s.Empty(t)
		client := byClient(10, "ann", spantest.Noon)
		write(t, s, client, under(client, "hers"))
		cluster.Stop(1)
		_, err := erase.Erase(t.Context(), s.DB, ann, new(erase.Spools))
		require.Error(t, err)
		cluster.Start(1)
		eraseSubject(t, s, ann)
		assert.Empty(t, texts(t, s))
	})
}

func TestAServersOldPartsAreNotKeptForTheirUsualTime(t *testing.T) {
	t.Parallel()
	s := storetest.New(t)
	require.NoError(t, s.Exec(t.Context(), "ALTER TABLE spans MODIFY SETTING old_parts_lifetime = 480, max_cleanup_delay_period = 300, cleanup_delay_period = 300"))
	write(t, s, byClient(10, "ann", spantest.Noon), byClient(11, "bob", spantest.Noon))
	eraseSubject(t, s, ann)
	const rows = "SELECT sum(rows) FROM system.parts WHERE table = 'spans'"
	require.Equal(t, []string{"3"}, storetest.Rows(t, s, rows))
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	require.NoError(t, erase.AwaitCleanup(ctx, s.DB))
	assert.Equal(t, []string{"1"}, storetest.Rows(t, s, rows))
	assert.Contains(t, storetest.Rows(t, s, "SHOW CREATE TABLE spans")[0], "old_parts_lifetime = 480")
}

func runErasureCases(t *testing.T, dsn string) {
	for _, name := range slices.Sorted(maps.Keys(erasureCases)) {
		t.Run(name, func(t *testing.T) {
			s := storetest.Open(t, dsn)
			s.Empty(t)
			erasureCases[name](t, s)
		})
	}
}

func testWhatIsStampedAheadGoesForGood(t *testing.T, s storetest.Store) {
	send := func() {
		for i, ahead := range []time.Duration{5 * time.Minute, 50 * 365 * 24 * time.Hour} {
			at := time.Now().Truncate(time.Hour).Add(time.Hour + ahead)
			client := byClient(uint64(10+i), "ann", at)
			response := span{ID: uint64(20 + i), At: at, With: with{mcpspan.OutcomeKey: nil, mcpspan.UsageID: fmt.Sprint("msg", i), mcpspan.User: "ann"}}
			write(t, s, client, under(client, "early"), response)
			require.NoError(t, s.WriteLogs(t.Context(), record(at, "early", with{mcpspan.User: "ann"})))
		}
	}
	send()
	assert.Equal(t, []erase.Count{{"spans", 6}, {"events", 2}, {"agent runs", 0}, {"model calls", 2}}, eraseSubject(t, s, ann))
	const left = "SELECT (SELECT count() FROM spans), (SELECT count() FROM logs), (SELECT count() FROM usage), (SELECT count() FROM caller_hours)"
	assert.Equal(t, []string{"0|0|0|0"}, storetest.Rows(t, s, left))
	send()
	assert.Equal(t, []string{"0|0|0|0"}, storetest.Rows(t, s, left))

	for i, at := range []time.Time{time.Now(), time.Now().Truncate(time.Hour).Add(65 * time.Minute)} {
		client := byClient(uint64(30+i), "ann", at)
		write(t, s, under(client, "later"))
		write(t, s, client)
	}
	require.NoError(t, s.WriteLogs(t.Context(), record(time.Now(), "later", with{mcpspan.User: "ann"})))
	require.NoError(t, erase.RepeatErasures(t.Context(), s.DB))
	assert.Equal(t, []string{"ann|later|2", "ann|later|2"}, calls(t, s))
	assert.Equal(t, []string{"later"}, storetest.Rows(t, s, "SELECT description FROM events"))
}

// Two users' calls overlap. Each span comes in one of four batches, and the erasure lies between the second and the third.
func testNamelessSpansGoInAnyOrder(t *testing.T, s storetest.Store) {
	random := rand.New(rand.NewPCG(1, 2))
	var batches [4][]span
	var want []string
	for id := uint64(10); id < 210; id++ {
		user := [...]string{"ann", "bob"}[id%2]
		client := byClient(id, user, spantest.Noon.Add(time.Duration(random.IntN(5000))*time.Millisecond))
		server := under(client, fmt.Sprint(user, id))
		for _, each := range []span{client, server} {
			batch := random.IntN(len(batches))
			batches[batch] = append(batches[batch], each)
		}
		if user == "bob" {
			want = append(want, fmt.Sprint("bob|bob", id, "|2"))
		}
	}
	for i, batch := range batches {
		if i == 2 {
			eraseSubject(t, s, ann)
		}
		write(t, s, batch...)
	}
	assert.ElementsMatch(t, want, calls(t, s))
	assert.NotContains(t, strings.Join(texts(t, s), " "), "ann")
	write(t, s, slices.Concat(batches[:]...)...)
	assert.ElementsMatch(t, want, calls(t, s))
}

func testANamelessSpanThatOnlyTimeLinksGoes(t *testing.T, s storetest.Store) {
	at := func(minute int) time.Time { return spantest.Noon.Add(time.Duration(minute) * time.Minute) }
	server := func(minute int, text string) span { return said(text, span{ID: uint64(100 + minute), At: at(minute)}) }
	write(t, s, byClient(10, "ann", at(0)), server(0, "both before"), byClient(11, "ann", at(1)), server(2, "first"), server(5, "a stranger's"))
	eraseSubject(t, s, ann)
	write(t, s, server(1, "last"), byClient(13, "ann", at(3)), server(3, "both after"))
	write(t, s, byClient(12, "ann", at(2)))
	// Her first call has had its server's span, so this one is another's.
	write(t, s, said("beside hers", span{ID: 200, At: at(0)}))
	assert.Equal(t, []string{"|a stranger's|1", "|beside hers|1"}, calls(t, s))
	assert.Equal(t, []string{"a stranger's", "beside hers"}, texts(t, s))
}

func testTimeLinksNoSpanThatContradicts(t *testing.T, s storetest.Store) {
	write(t, s, said("hers", byClient(10, "ann", spantest.Noon), mcpspan.SessionID, "hers", mcpspan.RequestID, "1"))
	eraseSubject(t, s, ann)
	write(t, s, said("other server", span{ID: 11, Server: "mail"}), said("other session", span{ID: 12}, mcpspan.SessionID, "his"),
		said("other request", span{ID: 13}, mcpspan.RequestID, "2"), said("hers too", span{ID: 14}, mcpspan.RequestID, "1"))
	assert.Equal(t, []string{"other request", "other server", "other session"}, texts(t, s))
}

// Claude Desktop names no user, and writes each line to two logs.
func testAnEchoGoesWithItsOriginal(t *testing.T, s storetest.Store) {
	logged := func(id uint64, echo bool) span {
		line := span{ID: id, Position: mcpspan.AtClient, With: with{mcpspan.Echo: echo}}
		return said("hers", line, mcpspan.SeenBy, mcpspan.ByDesktop, mcpspan.RequestID, "1")
	}
	write(t, s, logged(10, false), logged(11, true),
		said("hers", span{ID: 12, Position: mcpspan.AtProxy}, mcpspan.SeenBy, mcpspan.ByWrap, mcpspan.User, "ann", mcpspan.RequestID, "1"))
	require.Equal(t, []string{"ann|hers|2"}, calls(t, s))
	eraseSubject(t, s, ann)
	assert.Empty(t, texts(t, s))
}

func testAGuessCostsOthersOnlyTheTextInDoubt(t *testing.T, s storetest.Store) {
	linked := byClient(12, "cy", spantest.Noon)
	all := []span{
		said("ann's own", byClient(10, "ann", spantest.Noon)), said("bob's own", byClient(11, "bob", spantest.Noon)),
		said("in doubt 1", span{ID: 20}), said("in doubt 2", span{ID: 21}), linked, under(linked, "cy's"),
	}
	write(t, s, all...)
	assert.Equal(t, []string{"ann's own"}, exported(t, s, ann, "calls", "arguments"))
	eraseSubject(t, s, ann)
	for range 2 {
		assert.Equal(t, []string{"bob|bob's own|2", "cy|cy's|2"}, calls(t, s))
		assert.Equal(t, []string{"bob's own", "cy's"}, texts(t, s))
		assert.Equal(t, []string{"4"}, storetest.Rows(t, s, "SELECT count() FROM otel_traces"))
		write(t, s, all...)
	}
}

func testAnothersSpanInTheSameCallStays(t *testing.T, s storetest.Store) {
	client := said("ann's, the longer", byClient(10, "ann", spantest.Noon))
	server := said("bob's", under(client, ""), mcpspan.User, "bob")
	write(t, s, client, server)
	require.Equal(t, []string{"bob|ann's, the longer|2"}, calls(t, s))
	assert.Equal(t, []string{"ann|ann's, the longer"}, exported(t, s, ann, "calls", "user", "arguments"))
	assert.Equal(t, []string{"bob|bob's"}, exported(t, s, erase.Subject{User: "bob"}, "calls", "user", "arguments"))
	eraseSubject(t, s, ann)
	for range 2 {
		assert.Equal(t, []string{"bob|bob's|1"}, calls(t, s))
		assert.Equal(t, []string{"bob's"}, texts(t, s))
		write(t, s, client, server)
	}
}

func inSession(id uint64, session, text string, more ...string) span {
	return said(text, span{ID: id, Tool: fmt.Sprint("tool", id)}, append(more, mcpspan.SessionID, session)...)
}

func testASharedSessionIsNobodys(t *testing.T, s storetest.Store) {
	bob := erase.Subject{User: "bob"}
	write(t, s, inSession(10, "shared", "ann's", mcpspan.User, "ann"), inSession(11, "shared", "bob's", mcpspan.User, "bob"),
		inSession(12, "shared", "either's"), inSession(13, "hers", "ann's", mcpspan.User, "ann"), inSession(14, "hers", "nameless, hers"))
	assert.Equal(t, []string{"ann's", "ann's", "nameless, hers"}, exported(t, s, ann, "calls", "arguments"))
	assert.Equal(t, []string{"hers"}, exported(t, s, ann, "sessions", "session"))
	assert.Empty(t, exported(t, s, bob, "sessions", "session"))
	eraseSubject(t, s, ann)
	assert.Equal(t, []string{"bob's"}, exported(t, s, bob, "calls", "arguments"))
	write(t, s, inSession(15, "hers", "late, bob's", mcpspan.User, "bob"), inSession(16, "hers", "late, hers"))
	assert.Equal(t, []string{"bob's", "either's", "late, bob's"}, texts(t, s))
}

func testATokenClaimsNoSession(t *testing.T, s storetest.Store) {
	write(t, s, inSession(10, "theirs", "another's"), inSession(11, "theirs", "ann's", mcpspan.User, "ann", mcpspan.Sender, "ann"))
	assert.Equal(t, []string{"ann's"}, exported(t, s, ann, "calls", "arguments"))
	assert.Empty(t, exported(t, s, ann, "sessions", "session"))
	eraseSubject(t, s, ann)
	assert.Equal(t, []string{"another's"}, texts(t, s))
}

func testErasingASessionTakesItsOtherObservers(t *testing.T, s storetest.Store) {
	call := func(id uint64, session, server string) []span {
		client := said(session, byClient(id, "ann", spantest.Noon), mcpspan.SessionID, session)
		return []span{client, said(session+" at "+server, under(client, ""), mcpspan.User, server, mcpspan.SessionID, fmt.Sprint("own", id))}
	}
	write(t, s, slices.Concat(call(10, "one", "ann"), call(11, "one", "bob"), call(12, "two", "ann"))...)
	assert.Len(t, exported(t, s, erase.Subject{Session: "one"}, "calls", "arguments"), 2)
	eraseSubject(t, s, erase.Subject{Session: "one"})
	assert.Equal(t, []string{"ann|two at ann|2", "bob|one at bob|1"}, calls(t, s))
}

func testWhatIsUnderACallGoesWithIt(t *testing.T, s storetest.Store) {
	client := byClient(10, "ann", spantest.Noon)
	server := under(client, "hers")
	inner := func(id, parent uint64, text string, more ...string) span {
		return said(text, span{ID: id, Trace: 10, Parent: parent, With: with{mcpspan.OutcomeKey: nil}}, more...)
	}
	logs := record(spantest.Noon, "hers", nil)
	written := logs.ResourceLogs().At(0).ScopeLogs().At(0).LogRecords().At(0)
	traced := spantest.Traces(server).ResourceSpans().At(0).ScopeSpans().At(0).Spans().At(0)
	written.SetTraceID(traced.TraceID())
	written.SetSpanID(traced.SpanID())
	write(t, s, client, server, inner(20, server.ID, "query"), inner(21, 20, "deeper"),
		inner(22, server.ID, "bob's", mcpspan.User, "bob"), inner(23, 22, "under bob's"))
	require.NoError(t, s.WriteLogs(t.Context(), logs))
	eraseSubject(t, s, ann)
	write(t, s, inner(24, 21, "late"))
	require.NoError(t, s.WriteLogs(t.Context(), logs))
	assert.Equal(t, []string{"22", "23"}, storetest.Rows(t, s, "SELECT span_id FROM spans ORDER BY 1"))
	assert.Empty(t, storetest.Rows(t, s, "SELECT body FROM logs"))
}

func testTheFirstReleasesErasuresHold(t *testing.T, s storetest.Store) {
	write(t, s, said("restored", span{ID: 10}))
	require.NoError(t, s.Exec(t.Context(), "INSERT INTO removals SELECT arrayJoin([0, 10, 11, xxh3('user:ann')]), now()"))
	require.NoError(t, erase.RepeatErasures(t.Context(), s.DB))
	write(t, s, said("by id", span{ID: 11}), said("by name", span{ID: 12}, mcpspan.User, "ann"), said("kept", span{ID: 13}))
	assert.Equal(t, []string{"kept"}, texts(t, s))
}

func TestALifetimeThatAKilledRemovalHasLoweredIsPutBack(t *testing.T) {
	t.Parallel()
	s := storetest.New(t)
	require.NoError(t, s.Exec(t.Context(), "ALTER TABLE spans MODIFY SETTING old_parts_lifetime = 480"))
	const lifetimes = `SELECT name, extract(engine_full, 'old_parts_lifetime = (\\d+)'), comment != '' FROM system.tables
		WHERE database = currentDatabase() AND name IN ('logs', 'spans') ORDER BY name`
	// The second round is another removal that is killed too.
	for range 2 {
		require.NoError(t, erase.ShortenLifetime(t.Context(), s.DB, "spans"))
		require.NoError(t, erase.ShortenLifetime(t.Context(), s.DB, "logs"))
	}
	require.Equal(t, []string{"logs|35|1", "spans|35|1"}, storetest.Rows(t, s, lifetimes))
	require.NoError(t, erase.AwaitCleanup(t.Context(), s.DB))
	assert.Equal(t, []string{"logs||0", "spans|480|0"}, storetest.Rows(t, s, lifetimes))
}
