package e2e

import (
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func (w *world) writeExecutable(name, text string) {
	require.NoError(w, os.Chmod(w.write(name, text), 0o700))
}

// env starts its command with execvp, as Node does, so it shows what a client got before wrap stood in between.
func TestWrapStartsWhatExecvpStarts(t *testing.T) {
	w := parallel(t)
	const server = "#!/bin/sh\necho \"$0\" \"$@\"\n"
	w.writeExecutable("good/server", server)
	w.writeExecutable("here", server)
	w.writeExecutable("plain/server", `echo plain "$0" "$@"; exit 3`)
	w.writeExecutable("empty/server", "")
	w.writeExecutable("orphan/server", "#!/no/such/interpreter\n")
	w.write("text/server", server)
	w.write("folder/server/file", "")
	for _, test := range []struct {
		setting, command string
		code             int
	}{
		{setting: "PATH=plain", command: "server", code: 3},
		{setting: "PATH=good", command: "./plain/server", code: 3},
		{setting: "PATH=empty:good", command: "server"},
		{setting: "PATH=folder:text:orphan:here:good", command: "server"},
		{setting: "PATH=" + filepath.Join(w.home, "good"), command: "server"},
		{setting: "PATH=.", command: "here"},
		{setting: "PATH=good:", command: "here"},
		{setting: "PATH=", command: "here"},
		{setting: "-uPATH", command: "echo"},
		{setting: "PATH=orphan:text", command: "server", code: 126},
		{setting: "PATH=good", command: "./folder", code: 126},
		{setting: "PATH=orphan", command: "server", code: 127},
		{setting: "PATH=good", command: "here", code: 127},
		{setting: "PATH=good", command: "./missing", code: 127},
	} {
		direct := w.finish(w.program("env", test.setting, test.command, "a b", "-c"))
		wrapped := w.finish(w.program("env", test.setting, toolspan, "wrap", "--", test.command, "a b", "-c"))
		assert.Equal(t, test.code, direct.code, test)
		assert.Equal(t, test.code, wrapped.code, "%v: %s", test, wrapped.stderr)
		assert.Equal(t, direct.stdout, wrapped.stdout, test)
	}
	assert.Contains(t, w.fails("wrap", "--", "orphan/server"), "needs an interpreter")
}

func TestWrapGivesNoForeignBinaryToAShell(t *testing.T) {
	w := parallel(t)
	w.writeExecutable("foreign", "\x7fELF\x02\x01\x01\x00\necho ran\n")
	want := result{stderr: "toolspan wrap: ./foreign is no program for this system and processor: exec format error\n", code: 126}
	assert.Equal(t, want, w.run("wrap", "--", "./foreign"))
}

func TestAWrappedServerInheritsWhatItWouldHave(t *testing.T) {
	w := parallel(t)
	w.write("note", "from the client\n")
	const (
		client = `trap '' HUP INT; ulimit -Sn 300; umask 027; exec "$@" 3<note`
		server = `kill -HUP $$; kill -INT $$; echo "$0"; ulimit -Sn; umask; cat <&3`
	)
	done := w.finish(w.program("sh", "-c", client, "client", toolspan, "wrap", "--", "sh", "-c", server))
	assert.Equal(t, result{stdout: "sh\n300\n0027\nfrom the client\n"}, done)
}

func TestAnInheritedPipeEndsWhenTheServerClosesIt(t *testing.T) {
	w := parallel(t)
	ours, theirs, err := os.Pipe()
	require.NoError(t, err)
	defer ours.Close()
	wrap := w.program(toolspan, "wrap", "--", "sh", "-c", "echo ready >&3; exec 3>&-; cat")
	wrap.ExtraFiles = []*os.File{theirs}
	input, err := wrap.StdinPipe()
	require.NoError(t, err)
	require.NoError(t, wrap.Start())
	require.NoError(t, theirs.Close())

	require.NoError(t, ours.SetReadDeadline(time.Now().Add(time.Minute)))
	said, err := io.ReadAll(ours)
	require.NoError(t, err)
	assert.Equal(t, "ready\n", string(said))
	require.NoError(t, input.Close())
	assert.NoError(t, wrap.Wait())
}
