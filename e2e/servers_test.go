package e2e

import (
	"fmt"
	"io"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// namedServer fails at its start unless it has a key. Then it gives its first argument as its name, and as that of its one tool.
const namedServer = `read -r _
[ -n "$KEY" ] || { echo "no key" >&2; exit 1; }
echo '{"jsonrpc":"2.0","id":0,"result":{"serverInfo":{"name":"'$1'","version":"1"}}}'
read -r _
echo '{"jsonrpc":"2.0","id":1,"result":{"tools":[{"name":"'$1'"}]}}'
`

func TestServersAreToldApartByTheirHandshakesAndCommands(t *testing.T) {
	w := parallel(t)
	script := w.write("launch.sh", namedServer)
	start := func(key, own string, flags ...string) {
		const requests = `{"jsonrpc":"2.0","id":0,"method":"initialize"}` + "\n" + `{"jsonrpc":"2.0","id":1,"method":"tools/list"}` + "\n"
		cmd := w.with("KEY="+key).program(toolspan, append(append([]string{"wrap"}, flags...), "--", "sh", script, own)...)
		cmd.Stdin = strings.NewReader(requests)
		w.finish(cmd)
	}
	const handshakes = "SELECT server, count(), countIf(failed) FROM calls WHERE method = 'initialize' GROUP BY 1 ORDER BY 1"
	const exits = "SELECT server, count(), countIf(severity = 'ERROR') FROM events WHERE type = 'server.exit' GROUP BY 1 ORDER BY 1"

	start("key", "pg", "--name", "db")
	start("", "lite", "--name", "db")
	start("", "notes")
	w.serve("--alias", "one=any")
	w.await(handshakes, "db|2|1", "launch|1|1")

	for _, key := range []string{"key", ""} {
		start(key, "lite", "--name", "db")
		start(key, "notes")
	}
	start("key", "old", "--name", "one")
	start("key", "new", "--name", "one")
	want := []string{"db|1|0", "db (lite)|3|2", "notes|3|2", "one|2|0"}
	w.await(handshakes, want...)
	w.await(exits, want...)
	w.await("SELECT server, name FROM definitions ORDER BY 1", "db|pg", "db (lite)|lite", "notes|notes", "one|new")
	w.await("SELECT DISTINCT server FROM definition_changes", "one")
	w.await("SELECT DISTINCT SpanAttributes['mcp.server.name'] FROM otel_traces WHERE notEmpty(Events)", "one")
}

func TestATeamSeesWhichInstancesRunAndWhichWereKilled(t *testing.T) {
	team := parallel(t)
	hub := team.serve()
	laptop := newWorld(t)
	start := func(name, script string) *process {
		cmd := laptop.program(toolspan, "wrap", "--name", name, "--", "sh", "-c", script)
		in, err := cmd.StdinPipe()
		require.NoError(t, err)
		p := laptop.background(cmd)
		_, _ = io.WriteString(in, rpcCall(1, "quick", nil)+rpcCall(2, "slow", nil)) // one that has exited takes none
		return p
	}
	answersOnce := fmt.Sprintf("read -r _; echo '%s'; while read -r _; do :; done", rpcResult(1, "done"))
	start("twice", answersOnce)
	victims := []*process{start("twice", answersOnce), start("killed", answersOnce)}
	start("quits", "echo no key >&2")
	forwarder := laptop.serve("--forward", "http://"+hub.http)
	team.await("SELECT count() FROM calls WHERE outcome = 'pending'", "3")
	team.await("SELECT count() FROM events WHERE type = 'server.start'", "4")

	// A collector that starts finds those that died while it was down, as after a power cut, and vouches for the others.
	victims[0].signal(syscall.SIGKILL)
	team.await("SELECT server FROM events WHERE severity = 'WARN'", "twice")
	forwarder.stop()
	victims[1].signal(syscall.SIGKILL)
	laptop.serve("--forward", "http://"+hub.http)
	team.await("SELECT server FROM events WHERE severity = 'WARN' ORDER BY 1", "killed", "twice")
	team.await("SELECT argMax(length(instances), time) FROM heartbeats WHERE role = 'laptop'", "1")

	for name, state := range map[string]string{"twice": "up", "killed": "stopped", "quits": "failing"} {
		_, page := hub.get(team, "/server?name="+name)
		assert.Regexp(t, `id="state"><span[^>]*>`+state+`<`, page, name)
	}
	assert.Equal(t, 1, strings.Count(team.must("top"), "running  "))
}
