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
	"slices"

	"github.com/klauspost/compress/gzip"

	"github.com/toolspan/toolspan/internal/base/terminal"
)

// download puts a build's library into the cache, and returns its path. The caller holds the cache's lock.
// The library appears there in one step, so a download that is cut short leaves nothing that could be taken for it.
func download(ctx context.Context, build build, cache string, progress io.Writer) (string, error) {
	scratch := filepath.Join(cache, "partial")
	_ = os.RemoveAll(scratch) // A download that was killed leaves this behind.
	if err := os.Mkdir(scratch, 0o700); err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)

	fmt.Fprintf(progress, "Fetching ClickHouse (%s, about 180 MB) into %s. This happens once.\n", build.spec(), cache)
	archive, err := npmPack(ctx, build.spec(), scratch, progress)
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
	library := filepath.Join(cache, name)
	if err := os.Rename(filepath.Join(scratch, name), library); err != nil {
		return "", err
	}
	return library, nil
}

// npmPack fetches a package's archive into an empty folder, and opens it.
// It leaves the fetch to npm, which knows the user's registry, proxy and certificates.
func npmPack(ctx context.Context, spec, dir string, progress io.Writer) (*os.File, error) {
	const unknownSize = -1
	spinner := terminal.Progress(progress, "Downloading", unknownSize)
	npm := exec.CommandContext(ctx, "npm", "pack", "--loglevel=error", spec)
	npm.Dir = dir
	output, err := npm.CombinedOutput()
	_ = spinner.Finish()
	if err != nil {
		return nil, fmt.Errorf("npm pack: %w: %s", err, bytes.TrimSpace(output))
	}
	entries, err := os.ReadDir(dir)
	if err != nil || len(entries) != 1 {
		return nil, errors.Join(errors.New("npm pack left no archive"), err)
	}
	return os.Open(filepath.Join(dir, entries[0].Name()))
}

// verify compares an archive with its SHA-512 in base64, if one is given, and leaves it ready to read from its start.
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
	files := tar.NewReader(unzipped)
	for {
		header, err := files.Next()
		if err != nil {
			return "", fmt.Errorf("looking for the library in the archive: %w", err)
		}
		name := path.Base(header.Name)
		if !slices.Contains(libraryNames, name) {
			continue
		}
		if err := extract(files, header.Size, filepath.Join(dir, name), progress); err != nil {
			return "", err
		}
		return name, nil
	}
}

func extract(from io.Reader, size int64, target string, progress io.Writer) error {
	out, err := os.OpenFile(target, os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer out.Close()
	bar := terminal.Progress(progress, "Unpacking", size)
	_, err = io.CopyN(io.MultiWriter(out, bar), from, size)
	_ = bar.Finish()
	if err != nil {
		return err
	}
	if err := out.Sync(); err != nil {
		return err
	}
	return out.Close()
}
