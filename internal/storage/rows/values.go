package rows

import (
	"encoding/binary"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/toolspan/toolspan/internal/storage/literal"
)

var maxTimestamp = pcommon.NewTimestampFromTime(literal.MaxTime)

// Clamp moves a timestamp into the range that the store holds.
func Clamp(t pcommon.Timestamp) pcommon.Timestamp { return min(t, maxTimestamp) }

func idNumber(id pcommon.SpanID) uint64 { return binary.BigEndian.Uint64(id[:]) }
