// Package wrap runs a stdio server, passes its streams through unchanged, and records what they carry.
package wrap

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"sync/atomic"
	"time"

	"github.com/toolspan/toolspan/internal/model/pairing"
	"github.com/toolspan/toolspan/internal/process/redact"
)

// Options say what to run and where its records go.
type Options struct {
	Command []string
	// Name is the server's name. If it is empty, the one that the server gives itself is used.
	Name     string
	Redactor *redact.Redactor
	SpoolDir string
}

// The exit codes with which shells report a command that did not start.
const (
	cannotRun = 126
	notFound  = 127
)

// linger is how long, after the server's exit, a silent stream is kept open for a process that it left behind.
const linger = 200 * time.Millisecond

// Run runs the server on this process's standard streams, and returns once it has ended and is recorded.
func Run(opts Options) Exit {
	tap := newTap(opts)
	exit, err := run(opts.Command, tap)
	if err != nil {
		fmt.Fprintln(os.Stderr, "toolspan wrap:", err)
		if exit.Code = cannotRun; errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
			exit.Code = notFound
		}
	}
	tap.close(exit, err)
	return exit
}

func run(command []string, tap *tap) (Exit, error) {
	cmd := newCommand(command)
	if errors.Is(cmd.Err, exec.ErrDot) { // the client would have found it there too
		cmd.Err = nil
	}
	var ours, theirs [3]*os.File
	for i := range ours {
		read, write, err := newPipe()
		if err != nil {
			return Exit{}, err
		}
		if ours[i], theirs[i] = read, write; i == 0 {
			ours[i], theirs[i] = write, read
		}
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = theirs[0], theirs[1], theirs[2]
	release, err := start(cmd)
	if err != nil {
		return Exit{}, err
	}
	for _, file := range theirs {
		_ = file.Close()
	}
	startPump(os.Stdin, ours[0], tap.messages(pairing.Client))
	outputs := []*pump{startPump(ours[1], os.Stdout, tap.messages(pairing.Server)), startPump(ours[2], keptOpen{os.Stderr}, tap.stderr())}
	_ = cmd.Wait() // the state says how it ended
	release()
	for _, output := range outputs {
		output.drain()
	}
	return exitOf(cmd.ProcessState), nil
}

// keptOpen spares standard error, or a later file would take its number and receive the runtime's messages.
type keptOpen struct{ io.Writer }

func (keptOpen) Close() error { return nil }

// pump copies one stream.
type pump struct {
	done chan struct{}
	// steps is odd while the pump writes, and even while it waits to read.
	steps atomic.Uint64
}

// startPump copies until either end closes, and then closes the other, which passes on an EOF or a broken pipe.
func startPump(from io.ReadCloser, to io.WriteCloser, lines *splitter) *pump {
	p := &pump{done: make(chan struct{})}
	go func() {
		defer close(p.done)
		defer from.Close()
		defer to.Close()
		defer lines.end()
		for buffer := make([]byte, pipeSize); ; {
			n, err := from.Read(buffer)
			if n > 0 {
				p.steps.Add(1)
				// The tap goes first, or a reply could be queued ahead of its request.
				lines.feed(buffer[:n])
				_, err = to.Write(buffer[:n])
				p.steps.Add(1)
			}
			if err != nil {
				return
			}
		}
	}()
	return p
}

// drain waits for the stream to end or fall silent. A slow reader is waited for.
func (p *pump) drain() {
	for {
		before := p.steps.Load()
		select {
		case <-p.done:
			return
		case <-time.After(linger):
			if before%2 == 0 && p.steps.Load() == before {
				return
			}
		}
	}
}
