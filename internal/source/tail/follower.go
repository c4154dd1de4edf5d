package tail

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v5"
	"go.uber.org/zap"

	"github.com/toolspan/toolspan/internal/base/datadir"
)

// abandonedAfter is how long a last line may go without its ending before it is read as it is.
const abandonedAfter = 10 * time.Second

// Follower reads files as they grow, through rotation, truncation and its own restarts.
// Its bookmarks move only after delivery, so a line can be read twice but is never skipped.
type Follower[File any] struct {
	// Find returns the files to follow now.
	Find func() []string
	// OnlyChanged says that Find leaves out the files that have not changed. Then a renamed file is read again.
	OnlyChanged bool
	Parser      Parser[File]
	// Shared points to what the parser remembers across files. It is saved as JSON, in one write with the bookmarks.
	Shared    any
	StatePath string
	Logger    *zap.Logger
	// OnSkip learns of each line that the parser could not read.
	OnSkip func(why error)

	bookmarks []*bookmark[File]
	// undelivered is set while the parser holds records, and unsaved while the bookmarks on disk are behind.
	undelivered, unsaved bool
	savedAt              time.Time
	unreadable           map[string]bool
}

type state[File any] struct {
	Files  *[]*bookmark[File]
	Shared any
}

// Run follows the files until ctx ends.
func (f *Follower[File]) Run(ctx context.Context, every time.Duration) {
	f.unreadable = map[string]bool{}
	if err := datadir.LoadJSON(f.StatePath, &state[File]{&f.bookmarks, f.Shared}); err != nil {
		f.bookmarks = nil
		f.Logger.Warn("Reading the logs from their start, which counts nothing twice", zap.Error(err))
	}
	if f.OnlyChanged {
		f.bookmarks = slices.DeleteFunc(f.bookmarks, func(b *bookmark[File]) bool {
			_, err := os.Stat(b.Path)
			return errors.Is(err, fs.ErrNotExist)
		})
	}
	defer f.save()
	ticker := time.NewTicker(every)
	defer ticker.Stop()
	for f.poll(ctx) == nil {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}

// Pending tells the follower, from Find, that the parser has been given something to deliver.
func (f *Follower[File]) Pending() { f.undelivered = true }

// change is a file that is not as it was last seen.
type change[File any] struct {
	path     string
	info     os.FileInfo
	order    string
	bookmark *bookmark[File]
}

// poll reads what is new. It fails only when ctx ends.
func (f *Follower[File]) poll(ctx context.Context) error {
	changes, steady := f.survey()
	if !steady {
		return nil
	}
	for _, c := range changes {
		err := f.read(ctx, c)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if !errors.Is(err, errReplaced) {
			f.report(c.path, err)
		} else if !f.OnlyChanged {
			break // later files must wait for the rest of this one
		}
	}
	return f.commit(ctx)
}

var errReplaced = errors.New("the file was replaced")

// survey returns the changed files in reading order, each with its bookmark.
// It is not steady if a rotation was under way, when the older file could be missed.
func (f *Follower[File]) survey() (changes []*change[File], steady bool) {
	paths := f.Find()
	if len(paths) == 0 {
		return nil, true
	}
	byPath := make(map[string]*bookmark[File], len(f.bookmarks))
	for _, b := range f.bookmarks {
		byPath[b.Path] = b
	}
	taken := map[*bookmark[File]]bool{}
	for _, path := range paths {
		info, err := os.Stat(path)
		switch b := byPath[path]; {
		case err != nil || !info.Mode().IsRegular() || info.Size() == 0:
		case b != nil && unchanged(b.seen, info):
			taken[b] = true
		default:
			changes = append(changes, &change[File]{path: path, info: info})
		}
	}
	if len(changes) == 0 {
		return nil, true
	}
	// A file's own bookmark first; then one that a renamed file left behind.
	for _, renamed := range []bool{false, true} {
		for _, c := range changes {
			if c.bookmark != nil || renamed && f.OnlyChanged {
				continue
			}
			candidates := []*bookmark[File]{byPath[c.path]}
			if renamed {
				candidates = f.bookmarks
			}
			if err := f.identify(c, candidates, taken); errors.Is(err, errReplaced) && !f.OnlyChanged {
				return nil, false
			}
		}
	}
	if f.OnlyChanged {
		for _, b := range f.bookmarks {
			_, found := slices.BinarySearch(paths, b.Path)
			taken[b] = taken[b] || !found
		}
	} else if slices.ContainsFunc(changes, func(c *change[File]) bool { return c.bookmark == nil }) && !slices.Equal(paths, f.Find()) {
		return nil, false
	}
	f.bookmarks = slices.DeleteFunc(f.bookmarks, func(b *bookmark[File]) bool { return !taken[b] })
	for _, c := range changes {
		if c.bookmark == nil {
			c.bookmark = new(bookmark[File])
			f.bookmarks = append(f.bookmarks, c.bookmark)
		}
		c.bookmark.Path = c.path
	}
	slices.SortStableFunc(changes, func(a, b *change[File]) int {
		return cmp.Or(cmp.Compare(a.order, b.order), a.info.ModTime().Compare(b.info.ModTime()))
	})
	return changes, true
}

func (f *Follower[File]) identify(c *change[File], candidates []*bookmark[File], taken map[*bookmark[File]]bool) error {
	file, err := open(c)
	if err != nil {
		return err
	}
	defer file.Close()
	for _, b := range candidates {
		if b != nil && !taken[b] && filepath.Dir(b.Path) == filepath.Dir(c.path) && b.fits(file) {
			c.bookmark, taken[b] = b, true
			break
		}
	}
	if c.bookmark != nil && c.bookmark.Offset == c.info.Size() {
		return nil
	}
	head := make([]byte, min(HeadSize, c.info.Size()))
	n, _ := file.ReadAt(head, 0)
	c.order = f.Parser.Order(head[:n])
	return nil
}

// open opens the file that was surveyed, and no other that has taken its name.
func open[File any](c *change[File]) (*os.File, error) {
	var file *os.File
	path, err := filepath.EvalSymlinks(c.path)
	if err == nil {
		// Unlike os.Open, this lets the owner rename the file meanwhile on Windows.
		file, err = os.OpenInRoot(filepath.Dir(path), filepath.Base(path))
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errReplaced
	}
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err != nil || !os.SameFile(info, c.info) {
		_ = file.Close()
		return nil, errReplaced
	}
	return file, nil
}

func (f *Follower[File]) read(ctx context.Context, c *change[File]) error {
	b := c.bookmark
	if b.Offset == c.info.Size() {
		b.seen = c.info
		return nil
	}
	file, err := open(c)
	if err != nil {
		return err
	}
	defer file.Close()
	lines := newLineReader(io.NewSectionReader(file, b.Offset, c.info.Size()-b.Offset))
	defer b.mark(file)
	for ctx.Err() == nil {
		line, size, err := lines.next()
		switch {
		case err != nil && !errors.Is(err, io.EOF):
			return err
		case size == 0:
			b.seen = c.info
			return nil
		case err != nil && time.Since(c.info.ModTime()).Abs() < abandonedAfter:
			return nil
		}
		if why := f.Parser.Line(c.path, &b.File, line, err == nil); why != nil {
			f.OnSkip(why)
		}
		b.Offset, f.undelivered = b.Offset+size, true
		if f.Parser.Full() {
			b.mark(file)
			if err := f.commit(ctx); err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}

// commit delivers, for as long as that takes, and then saves the bookmarks if that is due.
func (f *Follower[File]) commit(ctx context.Context) error {
	defer func() {
		// Saving takes longer the more files there are, and being behind only means reading some lines again.
		if time.Since(f.savedAt) > time.Duration(len(f.bookmarks))*10*time.Millisecond {
			f.save()
		}
	}()
	if !f.undelivered {
		return nil
	}
	retry := backoff.NewExponentialBackOff()
	retry.MaxInterval = 10 * time.Second
	_, err := backoff.Retry(ctx, func() (any, error) { return nil, f.Parser.Deliver(ctx) },
		backoff.WithBackOff(retry), backoff.WithMaxElapsedTime(0),
		backoff.WithNotify(func(err error, _ time.Duration) {
			f.Logger.Warn("Delivery failed and will be tried again", zap.Error(err))
		}))
	f.undelivered, f.unsaved = err != nil, true
	return err
}

func (f *Follower[File]) save() {
	if f.unsaved && !f.undelivered {
		err := datadir.SaveJSON(f.StatePath, state[File]{&f.bookmarks, f.Shared})
		f.unsaved, f.savedAt = err != nil, time.Now()
		f.report(f.StatePath, err)
	}
}

// report logs a file's trouble once, and not at every poll.
func (f *Follower[File]) report(path string, err error) {
	if err != nil && !f.unreadable[path] {
		f.Logger.Warn("Cannot use a file", zap.String("path", path), zap.Error(err))
	}
	if f.unreadable[path] = true; err == nil {
		delete(f.unreadable, path)
	}
}
