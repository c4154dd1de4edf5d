package contentid_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/toolspan/toolspan/internal/model/contentid"
)

// Stored spans have these ids. They are XXH3's 128-bit and 64-bit hashes, in the byte order that xxhsum prints.
func TestTheIDsNeverChange(t *testing.T) {
	for _, c := range []struct{ content, trace, span string }{
		{content: "", trace: "99aa06d3014798d86001c324468d497f", span: "2d06800538d394c2"},
		{content: "abc", trace: "06b05ab6733a618578af5f94892f3950", span: "78af5f94892f3950"},
	} {
		assert.Equal(t, c.trace, fmt.Sprintf("%x", contentid.Trace(c.content)))
		assert.Equal(t, c.span, fmt.Sprintf("%x", contentid.Span(c.content)))
	}
}
