// Package contentid takes a text and gives a trace or span id that depends on nothing else,
// so that reading the same thing again gives the same span. Stored ids rely on these hashes, which must never change.
package contentid

import (
	"encoding/binary"

	"github.com/zeebo/xxh3"
)

// Trace returns the trace id for some content.
func Trace(content string) [16]byte { return xxh3.HashString128(content).Bytes() }

// Span returns the span id for some content.
func Span(content string) (id [8]byte) {
	binary.BigEndian.PutUint64(id[:], xxh3.HashString(content))
	return id
}
