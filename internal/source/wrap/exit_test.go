package wrap

import (
	"io/fs"
	"os/exec"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestHowAnExitIsTold(t *testing.T) {
	for _, test := range []struct {
		exit     Exit
		text     string
		expected bool
	}{
		{exit: Exit{}, text: "exited with code 0", expected: true},
		{exit: Exit{Code: 1}, text: "exited with code 1"},
		{exit: Exit{Code: 130}, text: "exited with code 130", expected: true},
		{exit: Exit{Code: 143, signal: syscall.SIGTERM}, text: "was ended by signal 15 (terminated)", expected: true},
		{exit: Exit{Code: 137, signal: syscall.SIGKILL}, text: "was ended by signal 9 (killed)"},
	} {
		assert.Equal(t, test.text, test.exit.String())
		assert.Equal(t, test.expected, test.exit.expected(), test.text)
	}
}

func TestAFailedStartHasAShellsCode(t *testing.T) {
	assert.Equal(t, 127, exitOfFailedStart(&exec.Error{Name: "calc", Err: exec.ErrNotFound}).Code)
	assert.Equal(t, 127, exitOfFailedStart(&fs.PathError{Path: "./calc", Err: fs.ErrNotExist}).Code)
	assert.Equal(t, 126, exitOfFailedStart(&fs.PathError{Path: "./calc", Err: fs.ErrPermission}).Code)
}
