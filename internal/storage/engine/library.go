package engine

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/sha512"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/adrg/xdg"
	"github.com/gofrs/flock"
	"github.com/klauspost/compress/gzip"

	"github.com/toolspan/toolspan/internal/base/terminal"
)

// LibraryEnv names a chDB library to use in place of a downloaded one.
const LibraryEnv = "CHDB_LIB_PATH"

const (
	libraryVersion = "26.7.3-stable.1"
	useExternal    = "use a ClickHouse server with --clickhouse clickhouse://USER:PASSWORD@HOST:9000"
)

var errNoBuild = fmt.Errorf("there is no embedded ClickHouse for %s/%s: %s, send to a team's toolspan with --forward URL, or run toolspan under Linux or WSL",
	runtime.GOOS, runtime.GOARCH, useExternal)

var libraryNames = []string{"libchdb.so", "libchdb.dylib"}

// build is the npm package in which ClickHouse's makers publish chDB for one platform.
type build struct {
	name string
	// sha512 pins the archive. Where it is empty, only npm's check against the registry's checksum applies.
	sha512 string
}

var builds = map[string]build{
	"linux/amd64":  {"@chdb/lib-linux-x64-gnu", "XP97mMqnc5tZpKQywR8N7cLTsHNiTmHr30pC5mzo3jWmukjKn2IBa60c2B/gWUNcuFjOMjWoorQICCqBVj5wpw=="},
	"linux/arm64":  {name: "@chdb/lib-linux-arm64-gnu"},
	"darwin/arm64": {name: "@chdb/lib-darwin-arm64"},
	"darwin/amd64": {name: "@chdb/lib-darwin-x64"},
}

// CacheDir returns the folder that downloaded libraries are kept in.
func CacheDir() string { return filepath.Join(xdg.CacheHome, "toolspan") }

// Library returns the path of the chDB library: the one that LibraryEnv names, one beside the program,
// or one in the user's cache, which it downloads if need be.
func Library(ctx context.Context, progress io.Writer) (string, error) {
	build, ok := builds[runtime.GOOS+"/"+runtime.GOARCH]
	if !ok {
		return "", errNoBuild
	}
	if named := os.Getenv(LibraryEnv); named != "" {
		if _, err := os.Stat(named); err != nil {
			return "", fmt.Errorf("%s must name the chDB library: %w", LibraryEnv, err)
		}
		return filepath.Abs(named)
	}
	self, _ := os.Executable()
	cache := filepath.Join(CacheDir(), "chdb-"+libraryVersion)
	if found := findLibrary(filepath.Dir(self), cache); found != "" {
		return found, nil
	}
	if _, err := exec.LookPath("npm"); err != nil {
		return "", fmt.Errorf("the embedded ClickHouse is not installed, and npm, which fetches it, was not found. "+
			"Install npm, or set %s to the library from the package %s@%s, or %s", LibraryEnv, build.name, libraryVersion, useExternal)
	}
	if err := os.MkdirAll(cache, 0o700); err != nil {
		return "", fmt.Errorf("creating the cache for ClickHouse: %w", err)
	}
	lock := flock.New(filepath.Join(cache, "download.lock"))
	if _, err := lock.TryLockContext(ctx, 200*time.Millisecond); err != nil {
		return "", err
	}
	defer lock.Close()
	if found := findLibrary(cache); found != "" {
		return found, nil
	}
	library, err := download(ctx, build, cache, progress)
	if err != nil {
		return "", fmt.Errorf("fetching the embedded ClickHouse: %w. Try again, or %s", err, useExternal)
	}
	return library, nil
}

func findLibrary(dirs ...string) string {
	for _, dir := range dirs {
		for _, name := range libraryNames {
			if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
				return filepath.Join(dir, name)
			}
		}
	}
	return ""
}

// download leaves the fetch to npm, which knows the user's registry, proxy and certificates.
func download(ctx context.Context, build build, cache string, progress io.Writer) (string, error) {
	scratch := filepath.Join(cache, "partial")
	_ = os.RemoveAll(scratch) // left by a download that was killed
	if err := os.Mkdir(scratch, 0o700); err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)

	fmt.Fprintf(progress, "Fetching ClickHouse (%s@%s, about 180 MB) into %s. This happens once.\n", build.name, libraryVersion, cache)
	spinner := terminal.Progress(progress, "Downloading", -1)
	npm := exec.CommandContext(ctx, "npm", "pack", "--loglevel=error", build.name+"@"+libraryVersion)
	npm.Dir = scratch
	output, err := npm.CombinedOutput()
	_ = spinner.Finish()
	if err != nil {
		return "", fmt.Errorf("npm pack: %w: %s", err, bytes.TrimSpace(output))
	}
	entries, err := os.ReadDir(scratch)
	if err != nil || len(entries) != 1 {
		return "", errors.Join(errors.New("npm pack left no archive"), err)
	}
	archive, err := os.Open(filepath.Join(scratch, entries[0].Name()))
	if err != nil {
		return "", err
	}
	defer archive.Close()
	if err := verify(archive, build.sha512); err != nil {
		return "", err
	}
	name, err := unpack(archive, scratch, progress)
	if err != nil {
		return "", err
	}
	return filepath.Join(cache, name), os.Rename(filepath.Join(scratch, name), filepath.Join(cache, name))
}

func verify(archive io.ReadSeeker, want string) error {
	sum := sha512.New()
	if _, err := io.Copy(sum, archive); err != nil {
		return err
	}
	if want != "" && base64.StdEncoding.EncodeToString(sum.Sum(nil)) != want {
		return errors.New("the archive does not have the expected checksum")
	}
	_, err := archive.Seek(0, io.SeekStart)
	return err
}

// unpack writes the archive's library into dir and returns its name.
func unpack(archive io.Reader, dir string, progress io.Writer) (string, error) {
	unzipped, err := gzip.NewReader(archive)
	if err != nil {
		return "", err
	}
	for files := tar.NewReader(unzipped); ; {
		header, err := files.Next()
		if err != nil {
			return "", fmt.Errorf("looking for the library in the archive: %w", err)
		}
		name := path.Base(header.Name)
		if !slices.Contains(libraryNames, name) {
			continue
		}
		out, err := os.OpenFile(filepath.Join(dir, name), os.O_CREATE|os.O_WRONLY, 0o600)
		if err != nil {
			return "", err
		}
		bar := terminal.Progress(progress, "Unpacking", header.Size)
		_, err = io.CopyN(io.MultiWriter(out, bar), files, header.Size)
		return name, errors.Join(err, bar.Finish(), out.Sync(), out.Close())
	}
}
