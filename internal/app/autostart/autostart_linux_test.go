package autostart_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolspan/toolspan/internal/app/autostart"
)

// machine is a scratch home. Its only systemctl is a script, so nothing is registered with the real one.
type machine struct{ unit, desktopEntry, systemctlLog string }

func newMachine(t *testing.T, systemctlStatus string) machine {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("XDG_CONFIG_HOME", "")
	t.Setenv("PATH", home)
	script := "#!/bin/sh\necho \"$*\" >> \"$HOME/log\"\nexit " + systemctlStatus + "\n"
	require.NoError(t, os.WriteFile(filepath.Join(home, "systemctl"), []byte(script), 0o700))
	return machine{
		unit:         filepath.Join(home, ".config/systemd/user/io.toolspan.forward.service"),
		desktopEntry: filepath.Join(home, ".config/autostart/io.toolspan.forward.desktop"),
		systemctlLog: filepath.Join(home, "log"),
	}
}

// missingProgram fails to start, which shows whether Install has tried to start it.
var missingProgram = []string{"/nonexistent/toolspan", "serve"}

func TestSystemdStartsTheCommandWhereThereIsOne(t *testing.T) {
	machine := newMachine(t, "0")
	require.NoError(t, autostart.Install(t.Context(), missingProgram))
	assert.FileExists(t, machine.unit)
	assert.NoFileExists(t, machine.desktopEntry)

	require.NoError(t, autostart.Remove(t.Context()))
	assert.NoFileExists(t, machine.unit)
	log, err := os.ReadFile(machine.systemctlLog)
	require.NoError(t, err)
	assert.Equal(t, "--user daemon-reload\n--user enable --now io.toolspan.forward\n--user disable --now io.toolspan.forward\n", string(log))
}

func TestWithoutSystemdADesktopEntryIsWrittenAndTheCommandIsStarted(t *testing.T) {
	machine := newMachine(t, "1")
	require.ErrorContains(t, autostart.Install(t.Context(), missingProgram), missingProgram[0])
	assert.NoFileExists(t, machine.unit)
	assert.FileExists(t, machine.desktopEntry)

	require.NoError(t, autostart.Remove(t.Context()))
	assert.NoFileExists(t, machine.desktopEntry)
}

func TestInstallFailsIfNoWayWorks(t *testing.T) {
	newMachine(t, "0")
	require.NoError(t, os.WriteFile(filepath.Join(os.Getenv("HOME"), ".config"), []byte("not a folder"), 0o600))
	assert.ErrorContains(t, autostart.Install(t.Context(), missingProgram), "setting up the start at login")
}

func TestRemovingWhatWasNeverInstalledDoesNothing(t *testing.T) {
	machine := newMachine(t, "0")
	require.NoError(t, autostart.Remove(t.Context()))
	assert.NoFileExists(t, machine.systemctlLog)
}
