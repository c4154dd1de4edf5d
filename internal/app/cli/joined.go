package cli

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/toolspan/toolspan/internal/app/autostart"
	"github.com/toolspan/toolspan/internal/base/datadir"
	"github.com/toolspan/toolspan/internal/collector/distribution"
	"github.com/toolspan/toolspan/internal/deliver/otlpclient"
)

// joinedSettings is what join saves for serve --joined, and so a stored format.
type joinedSettings struct {
	distribution.Options
	Environment autostart.Environment `json:",omitempty"`
	// WorkDir is where the forwarder, and so its token command, runs. Empty leaves that to whatever starts it.
	WorkDir string `json:",omitempty"`
}

// settingsToJoin returns options in a form that means the same at login, where the folder and the variables differ.
func settingsToJoin(options distribution.Options) (settings joinedSettings, err error) {
	settings = joinedSettings{Options: options, Environment: autostart.CurrentEnvironment()}
	if options.Forward.CAFile != "" {
		settings.Forward.CAFile, err = filepath.Abs(options.Forward.CAFile)
		if err != nil {
			return settings, err
		}
	}
	command := options.Forward.TokenCommand
	if len(command) == 0 {
		return settings, nil
	}
	// Of a program that is not found, the check of the token says so.
	if program, err := exec.LookPath(command[0]); err == nil {
		program, err = filepath.Abs(program)
		if err != nil {
			return settings, err
		}
		settings.Forward.TokenCommand = slices.Concat([]string{program}, command[1:])
	}
	// Arguments stay as they are, since a word can match a file's name by chance. This folder may be a passing one,
	// so it is kept only if it can matter.
	settings.WorkDir, _ = os.UserHomeDir()
	if slices.ContainsFunc(command[1:], namesLocalFile) {
		settings.WorkDir, err = os.Getwd()
	}
	return settings, err
}

// namesLocalFile reports whether an argument has a word, such as the value in --key=FILE, that is the relative path of a file.
func namesLocalFile(argument string) bool {
	words := strings.FieldsFunc(argument, func(r rune) bool { return strings.ContainsRune(`= @<;'"`, r) })
	return slices.ContainsFunc(append(words, argument), func(word string) bool { return !filepath.IsAbs(word) && exists(word) })
}

// tryCommandAsAtLogin runs the token command, if there is one, without this shell's folder and variables.
func (s joinedSettings) tryCommandAsAtLogin(ctx context.Context) error {
	// Windows gives a program at login the user's own variables.
	if len(s.Forward.TokenCommand) == 0 || runtime.GOOS == "windows" {
		return nil
	}
	_, err := otlpclient.TokenCommandIn(s.WorkDir, s.Environment.AtLogin(), s.Forward.TokenCommand)(ctx)
	return err
}

// loadJoined replaces options with those that join has saved, and gives this process the saved variables and folder.
func (a *app) loadJoined(options *distribution.Options) error {
	notJoined := errors.New("this machine has not joined a team; run toolspan join URL")
	settings := joinedSettings{Options: *options}
	if err := datadir.LoadJSON(a.dir().Joined(), &settings); err != nil {
		return errors.Join(err, notJoined)
	}
	if settings.Forward.URL == "" {
		return notJoined
	}
	*options = settings.Options
	if settings.WorkDir != "" {
		_ = os.Chdir(settings.WorkDir) // If it is gone and the token command needs it, that fails and says so.
	}
	return settings.Environment.Apply()
}
