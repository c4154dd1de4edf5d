package wrap

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolspan/toolspan/internal/base/testkit"
	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/model/pairing"
	"github.com/toolspan/toolspan/internal/process/redact"
	"github.com/toolspan/toolspan/internal/source/sourcetest"
)

const request = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"add","arguments":{"a":"TEXT"}}}`

// rig is a tap without a server. It must be used inside a synctest bubble.
type rig struct {
	t       *testing.T
	tap     *tap
	streams map[string]*splitter
	capture sourcetest.Capture
}

func newRig(t *testing.T, name string, redactor *redact.Redactor, command ...string) *rig {
	tap := newTap(Options{Command: command, Name: name, Redactor: redactor, SpoolDir: t.TempDir()})
	streams := map[string]*splitter{"client": tap.messages(pairing.Client), "server": tap.messages(pairing.Server), "stderr": tap.stderr()}
	return &rig{t: t, tap: tap, streams: streams}
}

// play follows a script. Each of its lines is one of these:
//
//	client TEXT, server TEXT, stderr TEXT   a line on that stream; with a backslash at its end, only a part of one
//	wait DURATION
//	exit CODE, quit CODE                    an end that the client has asked for, and one that it has not
func (r *rig) play(script ...string) {
	for _, line := range script {
		switch verb, text, _ := strings.Cut(line, " "); verb {
		case "wait":
			duration, err := time.ParseDuration(text)
			require.NoError(r.t, err)
			time.Sleep(duration)
		case "exit", "quit":
			code, err := strconv.Atoi(text)
			require.NoError(r.t, err)
			r.tap.life.dismissed.Store(verb == "exit")
			r.tap.close(Exit{Code: code}, nil)
		default:
			r.streams[verb].feed([]byte(strings.TrimSuffix(text+"\n", "\\\n")))
		}
	}
}

// recorded returns all that has been spooled so far.
func (r *rig) recorded() *sourcetest.Capture {
	synctest.Wait()
	r.capture.Drain(r.t, r.tap.options.SpoolDir)
	return &r.capture
}

func TestWireTranscripts(t *testing.T) {
	for _, each := range sourcetest.Cases(t) {
		t.Run(each.Name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := newRig(t, "", redact.Default(), "python", "guessed.py")
				r.play(strings.Split(strings.TrimSpace(string(each.Inputs[0].Data)), "\n")...)
				each.Check(t, r.recorded().Text(mcpspan.Server, mcpspan.Initiator, mcpspan.OutcomeKey, mcpspan.ExitCode))
			})
		})
	}
}

func TestASlowCallIsRecordedAsPendingAndThenAsItEnded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, "calc", redact.Default(), "server")
		r.play("client "+request, "wait 950ms")
		assert.Empty(t, r.recorded().Spans())
		r.play("wait 300ms")
		assert.Equal(t, []string{"calc|pending"}, r.recorded().Calls(mcpspan.Server, mcpspan.OutcomeKey))
		r.play(`server {"jsonrpc":"2.0","id":1,"result":{}}`, "exit 0")
		assert.Equal(t, []string{"calc|ok"}, r.recorded().Calls(mcpspan.Server, mcpspan.OutcomeKey))
	})
}

func TestEventsWaitTenSecondsForAName(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, "", redact.Default(), "server")
		r.play("wait 9950ms")
		assert.Empty(t, r.recorded().Events())
		r.play("wait 200ms")
		assert.Equal(t, []string{"Started: server"}, r.recorded().Bodies())
		r.play("exit 0")
	})
}

func TestEventsOfANamedServerWaitTwoSecondsForItsOwnName(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, "db", redact.Default(), "server")
		r.play("wait 1950ms")
		assert.Empty(t, r.recorded().Events())
		r.play("wait 200ms")
		assert.Equal(t, []string{"Started: server"}, r.recorded().Bodies())
		r.play("exit 0")
	})
}

func TestRecordsHaveTheOwnNameOrElseTheTarget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const handshake = `client {"jsonrpc":"2.0","id":0,"method":"initialize"}`
		// The wrong key and the right one are both masked, and so leave the target the same.
		failed := newRig(t, "db", redact.WithoutContent(), "server", testkit.Token(1))
		failed.play(handshake, "exit 1")
		target := failed.recorded().Calls(mcpspan.ServerTarget)[0]
		require.NotEmpty(t, target)
		assert.Equal(t, 3, strings.Count(failed.recorded().Text(mcpspan.ServerTarget), target))

		worked := newRig(t, "db", redact.Default(), "server", testkit.Token(2))
		worked.play(handshake, "wait 500ms", `server {"jsonrpc":"2.0","id":0,"result":{"serverInfo":{"name":"db"}}}`, "client "+request, "exit 0")
		assert.Equal(t, []string{"db|" + target, "db|"}, worked.recorded().Calls(mcpspan.ServerAlias, mcpspan.ServerTarget))
		assert.Equal(t, 4, strings.Count(worked.recorded().Text(mcpspan.ServerAlias), "alias=db"))

		for _, other := range []*rig{newRig(t, "db", redact.Default(), "other"), newRig(t, "db2", redact.Default(), "server", testkit.Token(1))} {
			other.play(handshake, "exit 1")
			assert.NotEqual(t, []string{target}, other.recorded().Calls(mcpspan.ServerTarget))
		}
	})
}

func TestEachHandshakeStartsASession(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const handshake = `client {"jsonrpc":"2.0","id":0,"method":"initialize"}`
		r := newRig(t, "calc", redact.Default(), "server")
		r.play(handshake, "client "+request, handshake, "exit 0")
		sessions := r.recorded().Calls(mcpspan.SessionID)
		require.Len(t, sessions, 3)
		assert.NotEmpty(t, sessions[0])
		assert.Equal(t, sessions[0], sessions[1])
		assert.NotEqual(t, sessions[0], sessions[2])
	})
}

func TestAFloodOfStderrIsCutAndCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, "calc", redact.Default(), "server")
		for n := range linesAtOnce + 5 {
			r.play(fmt.Sprint("stderr line ", n))
		}
		r.play("exit 0")
		bodies := r.recorded().Bodies()
		assert.Contains(t, bodies, "line 1999")
		assert.NotContains(t, bodies, "line 2000")
		assert.Contains(t, bodies, "5 records were dropped: the server printed more than 200 lines a second")
	})
}

func TestNoSecretReachesTheSpool(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		token := testkit.Token(1)
		r := newRig(t, "", redact.Default(), "server", token)
		r.play("client "+strings.Replace(request, "TEXT", token, 1), "server using "+token, "stderr using "+token, "exit 0")
		testkit.NoFileHolds(t, r.tap.options.SpoolDir, token)
		assert.Equal(t, 4, strings.Count(r.recorded().Text(mcpspan.Arguments), "[REDACTED"))
	})
}

func TestWithoutContentThereIsNoCommandAndNoOutput(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, "calc", redact.WithoutContent(), "server", "/private")
		r.play("client "+request, "server stray", "stderr noise", "exit 0")
		assert.Equal(t, []string{"Started", "The server exited with code 0 before it had answered"}, r.recorded().Bodies())
		assert.Equal(t, []string{"add|"}, r.recorded().Calls(mcpspan.Tool, mcpspan.Arguments))
	})
}

func TestAFailedStartIsRecorded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, "", redact.Default(), "missing")
		r.tap.close(Exit{Code: notFound}, errors.New("no such file"))
		assert.Contains(t, r.recorded().Text(mcpspan.Server, mcpspan.ExitCode),
			`ERROR server.exit "The server did not start: no such file" mcp.server.name=missing process.exit.code=127`)
	})
}

func TestTheServersOwnSecretsAreMaskedWhereverTheyTurnUp(t *testing.T) {
	key := testkit.Random(1, 24, testkit.Alnum)
	t.Setenv("SHOP_KEY", key)
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, "calc", redact.Default(), "server", "--db-password", "swordfish")
		r.play("stderr using "+key+" and swordfish", "client "+request,
			`server {"jsonrpc":"2.0","id":1,"result":{"isError":true,"content":[{"type":"text","text":"swordfish, `+key+`"}]}}`, "exit 0")
		recorded := r.recorded().Text(mcpspan.Result)
		assert.Contains(t, recorded, "using [REDACTED:known-secret] and [REDACTED:known-secret]")
		assert.NotContains(t, recorded, key)
		assert.NotContains(t, recorded, "swordfish")
	})
}

func TestASecretOfEitherHalfOfACallIsMaskedInTheOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, "calc", redact.Default(), "server")
		r.play(`client {"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"add","arguments":{"password":"swordfish","b":"hunter2"}}}`,
			`server {"jsonrpc":"2.0","id":1,"result":{"isError":true,"content":[{"type":"text","text":"not swordfish; PASSWORD=hunter2"}]}}`, "exit 0")
		recorded := r.recorded().Text(mcpspan.Arguments, mcpspan.Result)
		assert.Contains(t, recorded, "not [REDACTED:known-secret]")
		assert.NotContains(t, recorded, "swordfish")
		assert.NotContains(t, recorded, "hunter2")
	})
}
