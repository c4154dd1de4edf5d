package tail

import (
	"io"
	"os"

	"github.com/zeebo/xxh3"
)

const fingerprintSize = 1024

// bookmark is how far a file has been read. It knows the file by hashes, never by its name or its text,
// so it follows a rename, notices a truncation, and holds no secret.
type bookmark[File any] struct {
	Path   string
	Offset int64
	// Head and Last are hashes of the first bytes and of those before Offset.
	Head, Last uint64
	File       File

	// seen is the file as it was when last read to its end.
	seen os.FileInfo
}

func fingerprint(file io.ReaderAt, offset int64) (head, last uint64, err error) {
	buffer := make([]byte, min(offset, fingerprintSize))
	if _, err := file.ReadAt(buffer, 0); err != nil {
		return 0, 0, err
	}
	head = xxh3.Hash(buffer)
	_, err = file.ReadAt(buffer, offset-int64(len(buffer)))
	return head, xxh3.Hash(buffer), err
}

// fits reports whether the file holds, up to the offset, what was read before.
func (b *bookmark[File]) fits(file io.ReaderAt) bool {
	head, last, err := fingerprint(file, b.Offset)
	return err == nil && b.Offset > 0 && head == b.Head && last == b.Last
}

func unchanged(a, b os.FileInfo) bool {
	return a != nil && os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
}

// mark fingerprints the file at the current offset. If that fails, the file will be read again from its start.
func (b *bookmark[File]) mark(file io.ReaderAt) {
	b.Head, b.Last, _ = fingerprint(file, b.Offset)
}
