// Package doctor checks an installation, and says what to do about each thing that is wrong.
package doctor

import (
	"context"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/shirou/gopsutil/v4/disk"

	"github.com/toolspan/toolspan/internal/app/attach"
	"github.com/toolspan/toolspan/internal/base/datadir"
	"github.com/toolspan/toolspan/internal/collector/distribution"
	"github.com/toolspan/toolspan/internal/deliver/spool"
)

// Level is how bad a finding is.
type Level string

// The levels.
const (
	OK   Level = "ok"
	Note Level = "note"
	Fail Level = "FAIL"
)

const lowDisk = 1 << 30

// Doctor reports its findings one by one.
type Doctor struct {
	Dir     datadir.Dir
	Serving bool
	Say     func(level Level, topic, text string)
}

func (d Doctor) sayf(level Level, topic, format string, args ...any) {
	d.Say(level, topic, fmt.Sprintf(format, args...))
}

// Machine checks all but the store, for the plan of the last serve.
func (d Doctor) Machine(ctx context.Context, plan *distribution.Plan) {
	d.disk(ctx)
	d.ports(ctx, plan)
	d.spools()
	for _, source := range plan.Sources {
		d.source(source)
	}
	d.clients()
}

func (d Doctor) disk(ctx context.Context) {
	if err := d.Dir.Create(); err != nil {
		d.Say(Fail, "data", err.Error())
	} else if usage, err := disk.UsageWithContext(ctx, string(d.Dir)); err == nil && usage.Free < lowDisk {
		d.sayf(Fail, "data", "%s has only %s free; free some, or run toolspan store vacuum --before 30d", d.Dir, humanize.Bytes(usage.Free))
	} else if err == nil {
		d.sayf(OK, "data", "%s, with %s free", d.Dir, humanize.Bytes(usage.Free))
	}
}

func (d Doctor) ports(ctx context.Context, plan *distribution.Plan) {
	if !d.Serving {
		d.Say(Note, "serve", "not running, so nothing new is stored; start it with toolspan serve")
		if err := plan.CheckPorts(ctx); err != nil {
			d.Say(Fail, "ports", err.Error())
		} else {
			d.Say(OK, "ports", "free")
		}
		return
	}
	d.Say(OK, "serve", "running")
	for _, l := range plan.Listeners {
		if conn, err := (&net.Dialer{Timeout: time.Second}).DialContext(ctx, "tcp", l.Address); err != nil {
			d.sayf(Fail, l.What, "%s does not answer; look at serve's output", l.Address)
		} else {
			_ = conn.Close()
			d.Say(OK, l.What, l.Address)
		}
	}
}

func (d Doctor) spools() {
	for _, root := range []string{d.Dir.Inbox(), d.Dir.Spool(), d.Dir.Outbox()} {
		var oldest time.Duration
		_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err != nil {
				return nil //nolint:nilerr // most do not exist
			}
			if entry.Name() == spool.RejectedDir {
				d.sayf(Fail, "set aside", "%s holds data that could never be delivered; delete the folder once you have looked at serve's log", path)
				return fs.SkipDir
			}
			oldest = max(oldest, spool.Wait(path))
			return nil
		})
		waiting := humanize.Bytes(uint64(spool.BacklogUnder(root))) //nolint:gosec // a size
		if oldest > 5*time.Minute && d.Serving {
			d.sayf(Fail, "backlog", "%s in %s has waited for %s; its destination is down or refuses it, and serve's log says which", waiting, root, oldest.Round(time.Minute))
		} else if oldest > 0 {
			d.sayf(Note, "backlog", "%s in %s waits to be delivered", waiting, root)
		}
	}
}

func (d Doctor) source(source distribution.Source) {
	var found []string
	for _, path := range source.Paths {
		if file, err := os.Open(path); err == nil {
			found, _ = append(found, path), file.Close()
		} else if !os.IsNotExist(err) {
			d.sayf(Fail, source.What, "%v; fix its permissions", err)
			return
		}
	}
	if len(found) > 0 {
		d.Say(OK, source.What, strings.Join(found, ", "))
	} else {
		d.sayf(Note, source.What, "nothing in %s", strings.Join(source.Paths, ", "))
	}
}

func (d Doctor) clients() {
	for _, config := range attach.UserConfigs(runtime.GOOS, os.Getenv) {
		file, err := attach.Read(config)
		if err != nil {
			d.Say(Fail, config.Client, err.Error())
			continue
		}
		var bare []string
		for _, server := range file.Servers {
			if !server.Wrapped() {
				bare = append(bare, server.Name)
			} else if _, err := exec.LookPath(server.Command()[0]); err != nil {
				d.sayf(Fail, config.Client, "%s cannot start, since %s is gone; run toolspan attach, or toolspan detach", server.Name, server.Command()[0])
			}
		}
		if len(bare) > 0 {
			d.sayf(Note, config.Client, "not attached: %s; toolspan attach records them", strings.Join(bare, ", "))
		} else if len(file.Servers) > 0 {
			d.sayf(OK, config.Client, "%d servers attached", len(file.Servers))
		}
	}
}
