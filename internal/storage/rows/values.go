package rows

import (
	"encoding/binary"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/toolspan/toolspan/internal/model/attr"
	"github.com/toolspan/toolspan/internal/storage/literal"
)

var maxTimestamp = pcommon.NewTimestampFromTime(literal.MaxTime)

// Clamp moves a timestamp into the range that the store holds.
func Clamp(t pcommon.Timestamp) pcommon.Timestamp { return min(t, maxTimestamp) }

func idNumber(id pcommon.SpanID) uint64 { return binary.BigEndian.Uint64(id[:]) }

// millis reads an attribute that holds milliseconds. More than about a year is taken as that, so that no sum overflows.
func millis(attributes pcommon.Map, key string) time.Duration {
	return time.Duration(min(attr.Count(attributes, key), 1<<35)) * time.Millisecond
}
