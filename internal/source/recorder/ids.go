package recorder

import (
	"encoding/binary"
	"math/rand/v2"
)

// NewIDs returns a random trace id and span id. The span id is never zero, which would mean none.
//
//nolint:gosec // ids need to be distinct, not secret
func NewIDs() (traceID [16]byte, spanID [8]byte) {
	binary.BigEndian.PutUint64(traceID[:], rand.Uint64())
	binary.BigEndian.PutUint64(traceID[8:], rand.Uint64())
	binary.BigEndian.PutUint64(spanID[:], rand.Uint64()|1)
	return traceID, spanID
}
