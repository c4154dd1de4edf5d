package tail

import (
	"io"
	"os"

	"github.com/zeebo/xxh3"
)

// fingerprintSize is how many bytes go into each of a bookmark's two hashes.
const fingerprintSize = 1024

// bookmark is how far a file has been read. It knows the file by hashes, never by its name or its text,
// so it follows a rename, notices a truncation, and holds no secret.
//
// The names of its exported fields are a stored format.
type bookmark[File any] struct {
	Path   string
	Offset int64
	// Head is the hash of the file's first bytes, and Last is that of the bytes just before Offset.
	Head, Last uint64
	// File is what the parser remembers about the file.
	File File

	// seen is the file as it was when last read to its end.
	seen os.FileInfo
}

// mark fingerprints the file at the current offset. If that fails, the file will be read again from its start.
func (b *bookmark[File]) mark(file io.ReaderAt) {
	b.Head, b.Last, _ = fingerprint(file, b.Offset)
}

// fits reports whether the file holds, up to the offset, what was read before.
func (b *bookmark[File]) fits(file io.ReaderAt) bool {
	head, last, err := fingerprint(file, b.Offset)
	return err == nil && b.Offset > 0 && head == b.Head && last == b.Last
}

// upToDate reports, without opening the file, whether it is as it was when last read to its end.
func (b *bookmark[File]) upToDate(now os.FileInfo) bool {
	return b.seen != nil && os.SameFile(b.seen, now) && b.seen.Size() == now.Size() && b.seen.ModTime().Equal(now.ModTime())
}

func fingerprint(file io.ReaderAt, offset int64) (head, last uint64, err error) {
	buffer := make([]byte, min(offset, fingerprintSize))
	if _, err := file.ReadAt(buffer, 0); err != nil {
		return 0, 0, err
	}
	head = xxh3.Hash(buffer)
	if _, err := file.ReadAt(buffer, offset-int64(len(buffer))); err != nil {
		return 0, 0, err
	}
	return head, xxh3.Hash(buffer), nil
}
