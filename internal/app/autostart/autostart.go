// Package autostart starts a command at each login, with no administrator rights.
package autostart

import (
	"context"
	"errors"
	"fmt"
	"html"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/toolspan/toolspan/internal/base/datadir"
)

const label = "io.toolspan.forward"

// way is one system's way to start a command at login.
type way struct {
	// Path and Text are its file. Windows has none.
	Path, Text string
	// Enable are the commands that register it and Disable those that undo that. Starts says that Enable starts it too.
	Enable, Disable [][]string
	Starts          bool
}

// ways returns the ways that a system has, the best first.
func ways(goos string, getenv func(string) string, command []string) []way {
	spell := func(quote func(string) string) string {
		words := make([]string, len(command))
		for i, word := range command {
			words[i] = quote(word)
		}
		return strings.Join(words, " ")
	}
	switch goos {
	case "windows":
		// The console host keeps a window from opening. A Run value holds 260 characters, so the settings are in a file.
		const key = `HKCU\Software\Microsoft\Windows\CurrentVersion\Run`
		line := "conhost.exe --headless " + spell(func(word string) string { return `"` + strings.TrimSuffix(word, `\`) + `"` })
		return []way{{Enable: [][]string{{"reg", "add", key, "/v", label, "/d", line, "/f"}}, Disable: [][]string{{"reg", "delete", key, "/v", label, "/f"}}}}
	case "darwin":
		path, domain := filepath.Join(getenv("HOME"), "Library", "LaunchAgents", label+".plist"), fmt.Sprint("gui/", os.Getuid())
		return []way{{
			Path: path, Starts: true, Enable: [][]string{{"launchctl", "bootstrap", domain, path}}, Disable: [][]string{{"launchctl", "bootout", domain + "/" + label}},
			Text: `<?xml version="1.0" encoding="UTF-8"?>` + "\n" + `<plist version="1.0"><dict><key>Label</key><string>` + label + "</string>\n<key>ProgramArguments</key><array>" +
				spell(func(word string) string { return "<string>" + html.EscapeString(word) + "</string>" }) +
				"</array>\n<key>RunAtLoad</key><true/><key>KeepAlive</key><true/></dict></plist>\n",
		}}
	}
	settings := datadir.UserSettings(goos, getenv)
	escaping := func(pairs ...string) func(string) string {
		return func(word string) string {
			return `"` + strings.NewReplacer(append(pairs, "%", "%%")...).Replace(word) + `"`
		}
	}
	return []way{{
		Path: filepath.Join(settings, "systemd", "user", label+".service"), Starts: true,
		Enable:  [][]string{{"systemctl", "--user", "daemon-reload"}, {"systemctl", "--user", "enable", "--now", label}},
		Disable: [][]string{{"systemctl", "--user", "disable", "--now", label}},
		Text: "[Unit]\nDescription=toolspan forwarder\n\n[Service]\nExecStart=" + spell(escaping(`\`, `\\`, `"`, `\"`, "$", "$$")) +
			"\nRestart=always\nRestartSec=10\n\n[Install]\nWantedBy=default.target\n",
	}, {
		Path: filepath.Join(settings, "autostart", label+".desktop"),
		Text: "[Desktop Entry]\nType=Application\nName=toolspan forwarder\nNoDisplay=true\nExec=" + spell(escaping(`\`, `\\\\`, `"`, `\\"`, "$", `\\$`, "`", "\\\\`")) + "\n",
	}}
}

// Install makes the command start at login, in the best way that works, and starts it now.
func Install(ctx context.Context, command []string) (err error) {
	for _, entry := range ways(runtime.GOOS, os.Getenv, command) {
		if err = entry.enable(ctx); err != nil {
			_ = entry.disable(ctx)
			continue
		}
		if entry.Starts {
			return nil
		}
		cmd := exec.Command(command[0], command[1:]...) //nolint:noctx // it must outlive this process
		cmd.SysProcAttr = detached()
		return cmd.Start()
	}
	return fmt.Errorf("setting up the start at login: %w", err)
}

func (e way) enable(ctx context.Context) error {
	if e.Path != "" {
		if err := errors.Join(os.MkdirAll(filepath.Dir(e.Path), 0o700), os.WriteFile(e.Path, []byte(e.Text), 0o600)); err != nil {
			return err
		}
	}
	return run(ctx, e.Enable)
}

func (e way) disable(ctx context.Context) error {
	if _, err := os.Stat(e.Path); e.Path != "" && errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	_ = run(ctx, e.Disable) // it fails if it was never enabled
	if e.Path == "" {
		return nil
	}
	return os.Remove(e.Path)
}

// Remove undoes Install. A command that no service manager started goes on running.
func Remove(ctx context.Context) (err error) {
	for _, entry := range ways(runtime.GOOS, os.Getenv, nil) {
		err = errors.Join(err, entry.disable(ctx))
	}
	return err
}

func run(ctx context.Context, commands [][]string) error {
	for _, command := range commands {
		if output, err := exec.CommandContext(ctx, command[0], command[1:]...).CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w: %s", command[0], err, output)
		}
	}
	return nil
}
